package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/podtide/podtide/internal/mutation"
)

// maxReviewBytes fits an object and its old version at the API server's own limit of 3 MiB each.
const maxReviewBytes = 7 << 20

var reviewType = metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"}

// request is an AdmissionRequest with its objects decoded. An object that the request lacks is nil.
type request struct {
	admissionv1.AdmissionRequest
	object, oldObject map[string]any
}

// readRequest also returns the HTTP status to reply with.
func readRequest(w http.ResponseWriter, r *http.Request) (request, int32, error) {
	if r.Method != http.MethodPost {
		return request{}, http.StatusMethodNotAllowed, errors.New("an AdmissionReview is sent with POST")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxReviewBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return request{}, http.StatusRequestEntityTooLarge, fmt.Errorf("the AdmissionReview is over the limit of %d MiB", maxReviewBytes>>20)
	}
	if err != nil {
		return request{}, http.StatusBadRequest, fmt.Errorf("read the AdmissionReview: %w", err)
	}
	decoded, err := decodeReview(body)
	if err != nil {
		return decoded, http.StatusBadRequest, fmt.Errorf("malformed AdmissionReview: %w", err)
	}
	return decoded, http.StatusOK, nil
}

// decodeReview returns what it could decode even with an error, so that the reply carries the request's UID.
func decodeReview(body []byte) (request, error) {
	if len(body) == 0 {
		return request{}, errors.New("the body is empty")
	}
	var decoded request
	review := admissionv1.AdmissionReview{Request: &decoded.AdmissionRequest}
	err := utiljson.Unmarshal(body, &review)
	if wrongType, found := errors.AsType[*json.UnmarshalTypeError](err); found {
		// The decoder's own message names Go types.
		return decoded, fmt.Errorf("unexpected JSON %s near byte %d", wrongType.Value, wrongType.Offset)
	}
	switch {
	case err != nil:
		return decoded, err
	case review.TypeMeta != reviewType:
		return decoded, fmt.Errorf("apiVersion and kind must be %s and %s", reviewType.APIVersion, reviewType.Kind)
	case decoded.UID == "":
		return decoded, errors.New("request.uid is missing")
	case decoded.Object.Raw == nil && (decoded.Operation == admissionv1.Create || decoded.Operation == admissionv1.Update):
		return decoded, errors.New("request.object is missing")
	}
	if decoded.object, err = decodeObject("request.object", decoded.Object); err != nil {
		return decoded, err
	}
	decoded.oldObject, err = decodeObject("request.oldObject", decoded.OldObject)
	return decoded, err
}

func decodeObject(field string, object runtime.RawExtension) (map[string]any, error) {
	if object.Raw == nil {
		return nil, nil
	}
	decoded, err := mutation.Decode(object.Raw)
	if err != nil {
		// The whole review was valid JSON, so only the type can be wrong.
		return nil, fmt.Errorf("%s is not a JSON object", field)
	}
	return decoded, nil
}

func writeResponse(w http.ResponseWriter, status int32, response admissionv1.AdmissionResponse) error {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status))
	return json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: reviewType, Response: &response})
}
