package manifest

import (
	"bytes"
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"
)

const templateFix = "if this is a template, render it first, as helm template does"

var (
	yamlErrorParts = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor  = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	noBreakSpace   = regexp.MustCompile(`(?m)(^[ -]*|:)\x{00A0}`)
	slashComment   = regexp.MustCompile(`(?m)^[ \t]*//`)
	tabIndent      = regexp.MustCompile(`(?m)^ *\t`)
)

// yamlError adds the line and a fix to an error that parse returned for a section.
func yamlError(section span, err error, parse func([]byte) error) error {
	parts := yamlErrorParts.FindStringSubmatch(err.Error())
	problem, fix := parts[2], "check the indentation here, and quote any value that holds \": \" or starts with a symbol"
	reported, _ := strconv.Atoi(parts[1])
	line, content := firstFailingLine(section, reported, func(start []byte) bool {
		err := parse(start)
		return err != nil && strings.HasSuffix(err.Error(), problem)
	})
	switch anchor := unknownAnchor.FindStringSubmatch(problem); {
	case anchor != nil:
		problem, fix = fmt.Sprintf("*%s names no anchor", anchor[1]), fmt.Sprintf("define &%s earlier in the same document, or quote the value", anchor[1])
	case strings.Contains(problem, "control characters"):
		problem, fix = "the line holds a control character", "remove it, or save the output without colours"
	case strings.Contains(problem, "max depth"):
		problem, fix = fmt.Sprintf("nested more than %d deep", maxDepth), "flatten it"
	case strings.Contains(problem, "excessive aliasing"):
		problem, fix = "aliases copy more values than kubectl allows", "write the values out"
	case strings.Contains(problem, "unsupported"), strings.Contains(problem, "cannot decode"):
		problem, fix = "a key or a value has no equivalent in JSON", "put it in quotes, with no tag"
	case tabIndent.Match(content):
		fix = "indent with spaces, not tabs"
	case bytes.Contains(content, []byte("{{")):
		fix = templateFix
	case bytes.HasPrefix(content, []byte("```")):
		fix = "remove the Markdown fence"
	case noBreakSpace.Match(section.data):
		return section.errorAt(noBreakSpace.FindIndex(section.data)[0], "not valid YAML: the line holds a no-break space; replace it with a plain one")
	case slashComment.Match(section.data) && bytes.HasSuffix(bytes.TrimSpace(section.data), []byte("}")):
		return section.errorAt(slashComment.FindIndex(section.data)[0], "not valid YAML or JSON: neither has // comments; remove the line")
	case strings.Contains(problem, "end of stream"), strings.Contains(problem, "expected ','"):
		fix = "close the quote or bracket that opens here or above"
	}
	return errorOnLine(section.file, line, "not valid YAML: %s; %s", problem, fix)
}

// firstFailingLine bisects for the shortest start of a section that fails. The line that the parser reports is often
// where the enclosing block began, hundreds of lines above, and some errors have no line at all.
func firstFailingLine(section span, reported int, fails func([]byte) bool) (line int, content []byte) {
	ends := []int{0}
	for line := range bytes.Lines(section.data) {
		ends = append(ends, ends[len(ends)-1]+len(line))
	}
	last := len(ends) - 1
	first := min(max(reported, 1), last)
	found := first + sort.Search(last-first, func(i int) bool { return fails(section.data[:ends[first+i]]) })
	return section.line + found - 1, section.data[ends[found-1]:ends[found]]
}
