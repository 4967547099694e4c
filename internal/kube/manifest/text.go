package manifest

import (
	"bytes"
	"fmt"
	"iter"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

const byteOrderMark = "\uFEFF"

// text is a stretch of a file, in UTF-8, that knows where it starts.
type text struct {
	file string
	line int
	data []byte
}

// decodeText converts a file as an editor or a shell saved it.
func decodeText(file string, data []byte) (text, error) {
	if order, ok := utf16Order(data); ok {
		var err error
		if data, err = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data); err != nil {
			return text{}, &Error{File: file, Line: 1, Message: "the file is broken UTF-16; save it as UTF-8"}
		}
	}
	if !bytes.Contains(data, []byte("\n")) && bytes.Contains(data, []byte("\r")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	// Files joined by cat keep their marks.
	if mark := []byte("\n" + byteOrderMark); bytes.Contains(data, mark) {
		data = bytes.ReplaceAll(data, mark, []byte("\n"))
	}
	whole := text{file: file, line: 1, data: bytes.TrimLeft(data, byteOrderMark)}
	if at := bytes.IndexByte(whole.data, 0); at >= 0 {
		return text{}, whole.errorAt(at, "the file is not text in UTF-8 or UTF-16; save it as UTF-8")
	}
	if utf8.Valid(whole.data) {
		return whole, nil
	}
	at := bytes.IndexRune(whole.data, utf8.RuneError)
	return text{}, whole.errorAt(at, "byte 0x%02X is not UTF-8; save the file as UTF-8", whole.data[at])
}

func utf16Order(data []byte) (order unicode.Endianness, found bool) {
	switch {
	case len(data) < 2:
		return order, false
	case data[0] == 0xFF && data[1] == 0xFE, data[0] != 0 && data[1] == 0:
		return unicode.LittleEndian, true
	case data[0] == 0xFE && data[1] == 0xFF, data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	}
	return order, false
}

// cut splits the text at a byte offset.
func (t text) cut(at int) (before, after text) {
	return text{t.file, t.line, t.data[:at:at]},
		text{t.file, t.line + bytes.Count(t.data[:at], []byte("\n")), t.data[at:]}
}

func (t text) errorAt(at int, format string, args ...any) *Error {
	_, rest := t.cut(min(max(at, 0), len(t.data)))
	return &Error{File: t.file, Line: rest.line, Message: fmt.Sprintf(format, args...)}
}

// sections yields the text's YAML documents one at a time, so that only one is ever held as a tree.
// Comments and directives above a marker stay with the document below it.
func (t text) sections() iter.Seq[text] {
	return func(yield func(text) bool) {
		rest, length, started, ended := t, 0, false, false
		for line := range bytes.Lines(t.data) {
			if ended || started && isMarker(line, "---") {
				var section text
				if section, rest = rest.cut(length); started && !yield(section) {
					return
				}
				length, started = 0, false
			}
			length += len(line)
			ended = isMarker(line, "...")
			started = started || !ended && !isBlank(line) && line[0] != '%'
		}
		if started {
			yield(rest)
		}
	}
}

func isMarker(line []byte, marker string) bool {
	rest, found := bytes.CutPrefix(line, []byte(marker))
	return found && (len(rest) == 0 || isSpace(rest[0]))
}

// isBlank reports whether a line is empty but for a comment.
func isBlank(line []byte) bool {
	at := skipSpace(line, 0)
	return at == len(line) || line[at] == '#'
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func skipSpace(data []byte, at int) int {
	for at < len(data) && isSpace(data[at]) {
		at++
	}
	return at
}
