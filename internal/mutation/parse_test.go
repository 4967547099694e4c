package mutation

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const everyKindOfValue = `{"a": [0, -12.5e+3, 10, true, false, null, {}, []], "é\n\u00e9\ud83d\ude00\\": {"b": "\"", "b": ""}}`

func agreesWithEncodingJSON(t *testing.T, text string) bool {
	got, ok := parseQuickly(text)
	if !ok {
		return false
	}
	var want map[string]any
	decoder := json.NewDecoder(bytes.NewReader([]byte(text)))
	decoder.UseNumber()
	if err := decoder.Decode(&want); err != nil || !json.Valid([]byte(text)) || !cmp.Equal(want, got) {
		t.Errorf("%q gives %v, want %v and the error %v", text, got, want, err)
	}
	return true
}

func TestTheQuickParserAgreesOnEveryOneByteEdit(t *testing.T) {
	if !agreesWithEncodingJSON(t, everyKindOfValue) {
		t.Fatal("it gave up on ordinary JSON")
	}
	for i := range len(everyKindOfValue) {
		before, after := everyKindOfValue[:i], everyKindOfValue[i:]
		agreesWithEncodingJSON(t, before)
		agreesWithEncodingJSON(t, before+after[1:])
		for c := range 256 {
			agreesWithEncodingJSON(t, before+string([]byte{byte(c)})+after)
			agreesWithEncodingJSON(t, before+string([]byte{byte(c)})+after[1:])
		}
	}
	if _, err := Decode([]byte(`{"a":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "}")); err != nil {
		t.Errorf("deep nesting is not left to encoding/json: %v", err)
	}
}

func FuzzTheQuickParserAgrees(f *testing.F) {
	f.Add(everyKindOfValue)
	f.Fuzz(func(t *testing.T, text string) { agreesWithEncodingJSON(t, text) })
}
