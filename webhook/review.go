package webhook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podtide/podtide/internal/mutation"
)

// maxReviewBytes fits an object and its old version at the API server's own limit of 3 MiB each.
const maxReviewBytes = 7 << 20

var reviewType = metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"}

// request is the part of an AdmissionRequest that Podtide reads. Kubernetes' own type keeps the
// objects as bytes, which would have them parsed twice.
type request struct {
	UID               types.UID
	Kind              metav1.GroupVersionKind
	SubResource       string
	Namespace         string
	Operation         admissionv1.Operation
	UserInfo          authenticationv1.UserInfo
	DryRun            bool
	Object, OldObject map[string]any
}

// readRequest returns, with an error, the HTTP status that fits it.
func readRequest(w http.ResponseWriter, r *http.Request) (request, int32, error) {
	if r.Method != http.MethodPost {
		return request{}, http.StatusMethodNotAllowed, errors.New("an AdmissionReview is sent with POST")
	}
	review, err := readReview(w, r)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return request{}, http.StatusRequestEntityTooLarge, fmt.Errorf("the AdmissionReview is over the limit of %d MiB", maxReviewBytes>>20)
	}
	asked := requestIn(review.object("request"))
	writes := asked.Operation == admissionv1.Create || asked.Operation == admissionv1.Update
	switch {
	case errors.Is(err, io.EOF):
		err = errors.New("the body is empty")
	case err != nil:
	case review.text("apiVersion") != reviewType.APIVersion || review.text("kind") != reviewType.Kind:
		err = fmt.Errorf("apiVersion and kind must be %s and %s", reviewType.APIVersion, reviewType.Kind)
	case asked.UID == "":
		err = errors.New("request.uid is missing")
	case asked.Object == nil && (writes || review.object("request")["object"] != nil):
		err = errors.New("request.object is missing, or is no object")
	default:
		return asked, http.StatusOK, nil
	}
	return asked, http.StatusBadRequest, fmt.Errorf("malformed AdmissionReview: %w", err)
}

func readReview(w http.ResponseWriter, r *http.Request) (fields, error) {
	// A declared length is only a claim, so little is set aside on its word.
	const trusted = 64 << 10
	if r.ContentLength > maxReviewBytes {
		return nil, &http.MaxBytesError{Limit: maxReviewBytes}
	}
	body := bytes.NewBuffer(make([]byte, 0, min(r.ContentLength, trusted)+bytes.MinRead))
	if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxReviewBytes)); err != nil {
		return nil, err
	}
	return mutation.Decode(body.Bytes())
}

func requestIn(from fields) request {
	kind, user := from.object("kind"), from.object("userInfo")
	extra := map[string]authenticationv1.ExtraValue{}
	for key := range user.object("extra") {
		extra[key] = user.object("extra").texts(key)
	}
	return request{
		UID:         types.UID(from.text("uid")),
		Kind:        metav1.GroupVersionKind{Group: kind.text("group"), Version: kind.text("version"), Kind: kind.text("kind")},
		SubResource: from.text("subResource"),
		Namespace:   from.text("namespace"),
		Operation:   admissionv1.Operation(from.text("operation")),
		UserInfo:    authenticationv1.UserInfo{Username: user.text("username"), UID: user.text("uid"), Groups: user.texts("groups"), Extra: extra},
		DryRun:      from["dryRun"] == true,
		Object:      from.object("object"),
		OldObject:   from.object("oldObject"),
	}
}

// fields is a JSON object. A field of another type than the one asked for counts as absent.
type fields map[string]any

func (f fields) object(name string) fields {
	object, _ := f[name].(map[string]any)
	return object
}

func (f fields) text(name string) string {
	text, _ := f[name].(string)
	return text
}

func (f fields) texts(name string) []string {
	list, _ := f[name].([]any)
	texts := make([]string, len(list))
	for i, entry := range list {
		texts[i], _ = entry.(string)
	}
	return texts
}

func writeResponse(w http.ResponseWriter, status int32, response admissionv1.AdmissionResponse) error {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status))
	return json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: reviewType, Response: &response})
}
