package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

const (
	podA     = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n"
	podB     = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: b\n"
	podAJSON = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}`
	podBJSON = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "b"}}`
)

func mustParse(t testing.TB, input string) []Document {
	t.Helper()
	docs, err := Parse("f.yaml", []byte(input))
	if err != nil {
		t.Fatal(err)
	}
	return docs
}

func summary(docs []Document) string {
	var found []string
	for _, doc := range docs {
		found = append(found, fmt.Sprintf("%s %s:%d", doc.GVK.Kind, doc.Name, doc.Line))
	}
	return strings.Join(found, ", ")
}

func utf16(order unicode.Endianness, mark unicode.BOMPolicy, s string) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(s)
	return encoded
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	two := podA + "---\n" + podB
	for name, test := range map[string]struct{ input, want string }{
		"several documents":            {two, "Pod a:1, Pod b:6"},
		"nothing":                      {"", ""},
		"only comments":                {"# a\n\n# b\n", ""},
		"empty documents":              {"---\n---\n# c\n---\n" + podA + "---\nnull\n---", "Pod a:5"},
		"helm's output":                {"---\n# Source: a.yaml\n" + podA + "--- # next\n" + podB, "Pod a:3, Pod b:8"},
		"end markers and a directive":  {"%YAML 1.1\n---\n" + podA + "...\n" + podB + "...\n", "Pod a:3, Pod b:8"},
		"a byte order mark":            {byteOrderMark + two, "Pod a:1, Pod b:6"},
		"marked files joined by cat":   {byteOrderMark + podA + byteOrderMark + "---\n" + podB, "Pod a:1, Pod b:6"},
		"CRLF":                         {strings.ReplaceAll(two, "\n", "\r\n"), "Pod a:1, Pod b:6"},
		"CR alone":                     {strings.ReplaceAll(two, "\n", "\r"), "Pod a:1, Pod b:6"},
		"UTF-16 from PowerShell":       {utf16(unicode.LittleEndian, unicode.UseBOM, two), "Pod a:1, Pod b:6"},
		"big-endian UTF-16":            {utf16(unicode.BigEndian, unicode.UseBOM, two), "Pod a:1, Pod b:6"},
		"a marker inside a block":      {podA + "note: |\n  ---\n  x\n", "Pod a:1"},
		"a stream of JSON":             {podAJSON + "\n\n" + podBJSON + podAJSON, "Pod a:1, Pod b:3, Pod a:3"},
		"JSON between markers":         {"---\n" + podAJSON + "\n---\n" + podB, "Pod a:2, Pod b:4"},
		"JSON with a comment after it": {podAJSON + " # mine\n", "Pod a:1"},
		"a JSON array":                 {"[\n" + podAJSON + ",\n" + podBJSON + "]", "Pod a:2, Pod b:3"},
		"flow-style YAML":              {"{apiVersion: v1, kind: Pod, metadata: {name: a},}", "Pod a:1"},
		"a JSON List":                  {`{"apiVersion": "v1", "items": [` + "\n" + podAJSON + ",\n" + podBJSON + `], "kind": "List"}`, "Pod a:2, Pod b:3"},
		"a YAML List":                  {"kind: List\nitems:\n- " + podAJSON + "\n- " + podBJSON, "Pod a:3, Pod b:4"},
		"a List in a List":             {"kind: List\nitems:\n- kind: List\n  items:\n  - " + podAJSON, "Pod a:5"},
		"empty Lists":                  {"kind: List\nitems: []\n---\nkind: List\nitems:\n", ""},
		"a typed list":                 {"apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: a}\n", "Pod a:4"},
		"an unknown kind":              {"apiVersion: example.com/v1\nkind: AllowList\nmetadata: {name: a}\n", "AllowList a:1"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := summary(mustParse(t, test.input)); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestBrokenFilesNameTheLineAndTheFix(t *testing.T) {
	bomb := podA + "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	deep := strings.Repeat("[", 300) + strings.Repeat("]", 300)
	for name, test := range map[string]struct{ input, place, fix string }{
		"a tab":                          {podA + "---\n" + podB + "\tlabels: {}\n", "f.yaml:10:", "spaces, not tabs"},
		"bad indentation":                {podA + "  labels:\n    a: b\n    c: d\n   e: f\nspec: {}\n", "f.yaml:8:", "indentation"},
		"a colon in a value":             {podA + "note: a: b\n", "f.yaml:5:", "quote"},
		"an open quote":                  {podA + "note: \"a\nb: c\n", "f.yaml:5:", "close the quote"},
		"a template's value":             {podA + "spec: {{ .Values.spec }}\n", "f.yaml:5:", "helm template"},
		"a template's directive":         {podA + "{{- if .Values.x }}\nspec: {}\n", "f.yaml:5:", "helm template"},
		"an unknown anchor":              {podA + "spec: *base\n", "f.yaml:5:", "define &base"},
		"an alias inside itself":         {podA + "spec: &s {a: *s}\n", "f.yaml:5:", "move it out"},
		"a merge of a string":            {podA + "spec: {<<: x}\n", "f.yaml:5:", "maps only"},
		"a forgotten marker":             {podA + podB, "f.yaml:6:", "---"},
		"terminal colours":               {podA + "\x1b[0m\n", "f.yaml:5:", "without colours"},
		"Latin-1":                        {podA + "# caf\xe9\n", "f.yaml:5:", "UTF-8"},
		"UTF-16 with no byte order mark": {utf16(unicode.BigEndian, unicode.IgnoreBOM, podA), "f.yaml:1:", "save it as UTF-8"},
		"a broken second JSON value":     {podAJSON + "\n" + podBJSON[:20], "f.yaml:2:", "cut short"},
		"a null key":                     {podA + "x:\n  ~: a\nz: 1\n", "f.yaml:6:", "put it in quotes"},
		"aliases of a long string":       {podA + "a: &a " + strings.Repeat("x", 200_000) + "\nb: [" + strings.Repeat("*a,", 1000) + "]", "f.yaml:6:", "write the values out"},
		"a binary file":                  {"\x1f\x8b\x08\x00", "f.yaml:1:", "not text"},
		"a Markdown fence":               {"```yaml\n" + podA + "```\n", "f.yaml:1:", "remove the Markdown fence"},
		"a no-break space":               {strings.Replace(podA, ": ", ":\u00a0", 1), "f.yaml:1:", "no-break space"},
		"a comment in JSON":              {"// mine\n" + podAJSON, "f.yaml:1:", "remove the line"},
		"a stray mark in a kind":         {"apiVersion: v1\nkind: Pod.\n", "f.yaml:2: kind:", "plain letters"},
		"a list in lower case":           {"apiVersion: v1\nkind: list\nitems: []\n", "f.yaml:2: kind:", "kind: List"},
		"prose":                          {podA + "---\nThank you for installing\n", "f.yaml:6:", "apiVersion: v1"},
		"no kind":                        {"\nreplicas: 3\n", "f.yaml:2:", "kind: Deployment"},
		"no apiVersion":                  {"kind: Pod\n", "f.yaml:1:", "apiVersion: apps/v1"},
		"Kind":                           {"apiVersion: v1\nKind: Pod\n", "f.yaml:2: Kind:", "write kind"},
		"a name that is a number":        {strings.Replace(podA, "name: a", "name: 12", 1), "f.yaml:4: metadata.name:", "quotes"},
		"JSON that lacks a comma":        {"{\n\"kind\": \"Pod\"\n\"apiVersion\": \"v1\"}", "f.yaml:3:", "missing comma"},
		"JSON cut short":                 {"{\n\"kind\": \"Pod\",\n\"a\": [", "f.yaml:3:", "cut short"},
		"aliases past their limit":       {bomb, "f.yaml:9:", "write the values out"},
		"YAML nested too deep":           {podA + "x: " + deep, "f.yaml:5:", "more than 200 deep"},
		"JSON nested too deep":           {`{"apiVersion": "v1", "kind": "Pod", "x": ` + deep + "}", "f.yaml:1:", "more than 200 deep"},
		"Lists nested too deep":          {strings.Repeat(`{"kind": "List", "items": [`, 4) + strings.Repeat("]}", 4), "f.yaml:1:", "move the items out"},
		"an object past its limit":       {podA + "x: " + strings.Repeat("x", maxObjectBytes), "f.yaml:1:", "larger than 4 MiB"},
		"a List's item is a string":      {"kind: List\nitems:\n- " + podAJSON + "\n- b\n", "f.yaml:4:", "not a Kubernetes object"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Parse("f.yaml", []byte(test.input))
			wantError(t, err, test.place, test.fix)
		})
	}
}

func wantError(t *testing.T, err error, place, fix string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), place) || !strings.Contains(err.Error(), fix) {
		t.Errorf("got %v, want %s … %s", err, place, fix)
	}
}

// endless repeats its text for ever, and counts what is read.
type endless struct {
	text string
	read int
}

func (e *endless) Read(into []byte) (int, error) {
	n := copy(into, e.text[e.read%len(e.text):])
	e.read += n
	return n, nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	for _, text := range []string{"y\n", "\x00", "---\n", "["} {
		stdin := &endless{text: strings.Repeat(text, 1000)}
		_, err := Read([]string{"-"}, stdin)
		if wantError(t, err, "<stdin>: ", "no Kubernetes object"); stdin.read > 3*maxObjectBytes {
			t.Errorf("read %d bytes of %q before refusing it", stdin.read, text)
		}
	}
	_, err := readPipe("<stdin>", &endless{text: podA + "---\n"}, 20<<20)
	wantError(t, err, "<stdin>: more than 20 MiB", "save it to a file")
}

func TestALongPipeIsReadWhole(t *testing.T) {
	object := `{"apiVersion": "v1", "kind": "Pod", "x": "` + strings.Repeat("x", maxObjectBytes-100) + `"}`
	if docs, err := Read([]string{"-"}, strings.NewReader(strings.Repeat(object, 3))); err != nil || len(docs) != 3 {
		t.Errorf("got %d objects and %v, want 3", len(docs), err)
	}
}

func TestPathsAreReadInOrder(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"d/b.YML": podB, "d/a.json": podAJSON, "d/sub/c.yaml": podA, "d/README.md": "no", "d/.git/x.yaml": "no", "d/.x.yaml": "no",
		"plain": podB, "empty/README.md": "no",
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	docs, err := Read([]string{"plain", "-", "d"}, strings.NewReader(podA))
	if err != nil {
		t.Fatal(err)
	}
	var files []string
	for _, doc := range docs {
		files = append(files, doc.File)
	}
	if diff := cmp.Diff([]string{"plain", "<stdin>", "d/a.json", "d/b.YML", "d/sub/c.yaml"}, files); diff != "" {
		t.Error(diff)
	}

	if err := os.Truncate("plain", maxFileBytes+1); err != nil {
		t.Fatal(err)
	}
	for path, fix := range map[string]string{"gone.yaml": "no such file", "empty": "holds no .yaml", "plain": "larger than 4 GiB"} {
		_, err := Read([]string{path}, nil)
		wantError(t, err, path+": ", fix)
	}
}
