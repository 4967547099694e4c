package manifest

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\uFEFF"

// span is a part of a file, in UTF-8, with the line on which it starts.
type span struct {
	file string
	line int
	data []byte
}

// Text returns a file's content in UTF-8, with no byte order mark.
func Text(name string, content []byte) ([]byte, error) {
	whole, err := readText(name, bytes.NewReader(content), int64(len(content)))
	return whole.data, err
}

// readText reads UTF-8, or UTF-16 that has a byte order mark. The size of a pipe is 0.
func readText(name string, source io.Reader, size int64) (span, error) {
	data, err := readAll(name, transform.NewReader(bufio.NewReaderSize(source, 64<<10), unicode.BOMOverride(transform.Nop)), size)
	if err != nil {
		return span{}, err
	}
	if !bytes.Contains(data, []byte("\n")) {
		data = replaceAll(data, "\r", "\n")
	}
	// Files joined by cat keep their byte order marks.
	whole := span{file: name, line: 1, data: replaceAll(data, "\n"+byteOrderMark, "\n")}
	if at := bytes.IndexByte(whole.data, 0); at >= 0 {
		return span{}, whole.errorAt(at, "the file is not text in UTF-8, or in UTF-16 with a byte order mark; save it as UTF-8")
	}
	if !utf8.Valid(whole.data) {
		at := bytes.IndexRune(whole.data, utf8.RuneError)
		return span{}, whole.errorAt(at, "byte 0x%02X is not UTF-8; save the file as UTF-8", whole.data[at])
	}
	return whole, nil
}

// replaceAll copies the data only if there is something to replace.
func replaceAll(data []byte, old, replacement string) []byte {
	if !bytes.Contains(data, []byte(old)) {
		return data
	}
	return bytes.ReplaceAll(data, []byte(old), []byte(replacement))
}

// cut splits the span at a byte offset.
func (s span) cut(at int) (before, after span) {
	return span{s.file, s.line, s.data[:at:at]},
		span{s.file, s.line + bytes.Count(s.data[:at], []byte("\n")), s.data[at:]}
}

func (s span) errorAt(offset int, format string, args ...any) *Error {
	_, rest := s.cut(min(max(offset, 0), len(s.data)))
	return errorOnLine(s.file, rest.line, format, args...)
}

func errorOnLine(file string, line int, format string, args ...any) *Error {
	return &Error{File: file, Line: line, Message: fmt.Sprintf(format, args...)}
}

// sections splits a file at its --- and ... markers. Comments and directives above a marker stay with the section
// below it. Kubernetes' YAMLReader can't do this job: it copies each section, and loses the line numbers.
func (s span) sections() iter.Seq[span] {
	return func(yield func(span) bool) {
		rest, length, started, ended := s, 0, false, false
		for line := range bytes.Lines(s.data) {
			if ended || started && isMarker(line, "---") {
				var section span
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

// isBlank reports whether a line is empty or only a comment.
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
