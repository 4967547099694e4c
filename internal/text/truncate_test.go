package excerpt_test

import (
	"testing"

	"github.com/podtide/podtide/internal/excerpt"
)

func TestExcerpts(t *testing.T) {
	for name, test := range map[string]struct{ got, want string }{
		"text at the limit is whole":    {excerpt.Text("abcdé", 6), "abcdé"},
		"the ellipsis is within it":     {excerpt.Text("abcdefg", 6), "abc…"},
		"no character is cut in half":   {excerpt.Text("abéééé", 6), "ab…"},
		"bytes that are no text go":     {excerpt.Text("a\xffb", 6), "ab"},
		"three names are all listed":    {excerpt.List([]string{"a", "b", "c"}), "a, b, c"},
		"further ones are only counted": {excerpt.List([]string{"a", "b", "c", "d", "e"}), "a, b, c and 2 more"},
	} {
		if test.got != test.want {
			t.Errorf("%s: got %q, want %q", name, test.got, test.want)
		}
	}
}
