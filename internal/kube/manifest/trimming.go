package manifest

import (
	"bytes"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NewTrimmingReader is NewReader for a dump of a large cluster, which is nearly all running pods. Those that a
// controller made are decoded without their bulk, and then passed to a cache's transform, which must work in place.
func NewTrimmingReader(docs []Document, transform func(any) (any, error)) (*Reader, error) {
	var buffer []byte
	return newReader(docs, func(doc Document, index int) (client.Object, error) {
		if doc.GVK != corev1.SchemeGroupVersion.WithKind("Pod") || !bytes.Contains(doc.JSON, []byte(`"ownerReferences"`)) {
			return admit(doc, index)
		}
		lean := doc
		buffer = podBulk.appendWithout(buffer[:0], doc.JSON)
		lean.JSON = buffer
		object, err := admit(lean, index)
		if pod, isPod := object.(*corev1.Pod); err != nil || !isPod || pod.UID == "" || pod.Spec.NodeName == "" || len(pod.OwnerReferences) == 0 {
			return admit(doc, index)
		}
		_, err = transform(object)
		return object, err
	})
}

// omissions names fields to leave out, by nil, and fields to look inside. It applies to each element of a list.
type omissions map[string]omissions

var (
	containerBulk = omissions{
		"args": nil, "command": nil, "env": nil, "envFrom": nil, "lifecycle": nil,
		"livenessProbe": nil, "readinessProbe": nil, "startupProbe": nil, "securityContext": nil,
	}
	statusBulk = omissions{"containerID": nil, "image": nil, "imageID": nil, "lastState": nil, "state": nil, "user": nil, "volumeMounts": nil}
	podBulk    = omissions{
		"metadata": {"managedFields": nil},
		"spec":     {"containers": containerBulk, "initContainers": containerBulk, "securityContext": nil},
		"status":   {"containerStatuses": statusBulk, "initContainerStatuses": statusBulk},
	}
)

// appendWithout appends valid JSON, less the omissions. Passing over a field is many times faster than decoding it.
func (o omissions) appendWithout(out, data []byte) []byte {
	if o == nil || data[0] != '{' && data[0] != '[' {
		return append(out, data...)
	}
	out = append(out, data[0])
	empty := len(out)
	for m := range members(data) {
		inner, named := o[m.key]
		if named && inner == nil {
			continue
		}
		if len(out) > empty {
			out = append(out, ',')
		}
		if data[0] == '[' {
			inner = o
		} else {
			out = append(appendString(out, m.key), ':')
		}
		out = inner.appendWithout(out, data[m.start:m.end])
	}
	return append(out, data[len(data)-1])
}
