package text_test

import (
	"testing"

	"github.com/podtide/podtide/internal/text"
)

func TestShortenedText(t *testing.T) {
	for name, test := range map[string]struct{ got, want string }{
		"text at the limit is whole":      {text.Truncate("abcdé", 6), "abcdé"},
		"the limit includes the ellipsis": {text.Truncate("abcdefg", 6), "abc…"},
		"no character is cut in half":     {text.Truncate("abéééé", 6), "ab…"},
		"invalid UTF-8 is dropped":        {text.Truncate("a\xffb", 6), "ab"},
		"three names are all listed":      {text.List([]string{"a", "b", "c"}), "a, b, c"},
		"more names are only counted":     {text.List([]string{"a", "b", "c", "d", "e"}), "a, b, c and 2 more"},
	} {
		if test.got != test.want {
			t.Errorf("%s: got %q, want %q", name, test.got, test.want)
		}
	}
}
