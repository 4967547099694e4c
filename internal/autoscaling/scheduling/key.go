package scheduling

import (
	"encoding/binary"
	"maps"
	"slices"
)

// keyBuffer builds the map keys under which equivalent pods share their compiled constraints.
type keyBuffer []byte

// message is the protobuf encoding that every Kubernetes type has. It is deterministic.
type message interface {
	Size() int
	MarshalToSizedBuffer([]byte) (int, error)
}

func (k *keyBuffer) reset() { *k = (*k)[:0] }

func (k *keyBuffer) number(n int) { *k = binary.AppendVarint(*k, int64(n)) }

func (k *keyBuffer) text(s string) {
	k.number(len(s))
	*k = append(*k, s...)
}

func (k *keyBuffer) labels(labels map[string]string) {
	k.number(len(labels))
	if len(labels) == 0 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		k.text(name)
		k.text(labels[name])
	}
}

func (k *keyBuffer) message(m message) {
	size := m.Size()
	k.number(size)
	start := len(*k)
	*k = slices.Grow(*k, size)[:start+size]
	// Encoding fails only for a buffer that is too small.
	_, _ = m.MarshalToSizedBuffer((*k)[start:])
}
