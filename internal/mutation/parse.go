package mutation

import (
	"encoding/json"
	"strings"
	"unicode/utf8"
)

const maxQuickDepth = 64

// quickParser reads JSON in one pass, and its strings share the input's memory. It gives up on anything that
// is wrong or unusual, and leaves that to encoding/json, whose result it otherwise equals.
type quickParser struct {
	text   string
	at     int
	failed bool
}

func parseQuickly(text string) (object map[string]any, ok bool) {
	p := quickParser{text: text}
	object, ok = p.value(0).(map[string]any)
	return object, ok && !p.failed && p.peek() == 0 && p.at == len(text) && utf8.ValidString(text)
}

// peek skips white space, and returns 0 at the end.
func (p *quickParser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (p *quickParser) take(c byte) bool {
	found := p.peek() == c
	if found {
		p.at++
	}
	return found
}

func (p *quickParser) expect(c byte) {
	p.failed = !p.take(c) || p.failed
}

func (p *quickParser) value(depth int) any {
	switch {
	case p.failed || depth > maxQuickDepth:
		p.failed = true
		return nil
	case p.peek() == '"':
		return p.string()
	case p.take('{'):
		object := map[string]any{}
		for more := p.peek() != '}'; more && !p.failed; more = p.take(',') {
			name := p.string()
			p.expect(':')
			object[name] = p.value(depth + 1)
		}
		p.expect('}')
		return object
	case p.take('['):
		list := []any{}
		for more := p.peek() != ']'; more && !p.failed; more = p.take(',') {
			list = append(list, p.value(depth+1))
		}
		p.expect(']')
		return list
	}
	return p.literal()
}

func (p *quickParser) string() string {
	p.expect('"')
	start, escaped := p.at, false
	for end := start; end < len(p.text) && !p.failed; end++ {
		switch c := p.text[end]; {
		case c == '"':
			p.at = end + 1
			if !escaped {
				return p.text[start:end]
			}
			var unescaped string
			p.failed = json.Unmarshal([]byte(p.text[start-1:p.at]), &unescaped) != nil
			return unescaped
		case c == '\\':
			escaped = true
			end++
		case c < ' ':
			p.failed = true
		}
	}
	p.failed = true
	return ""
}

func (p *quickParser) literal() any {
	word := p.text[p.at:]
	word = word[:max(strings.IndexAny(word, ",}] \n\t\r"), 0)]
	p.at += len(word)
	switch word {
	case "true", "false":
		return word == "true"
	case "null":
		return nil
	}
	isWhole := word != "" && strings.Trim(word, "0123456789") == "" && (word[0] != '0' || len(word) == 1)
	if !isWhole && !json.Valid([]byte(word)) {
		p.failed = true
	}
	return json.Number(word)
}
