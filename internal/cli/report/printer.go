// Package report prints the commands' results, as text for a terminal or as an HTML page. A report starts with its totals,
// and summarises long lists. Names and messages come from users' objects, so control characters and markup in them are escaped.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"
)

// Printer writes sections of aligned text, and remembers the first error.
type Printer struct {
	out      io.Writer
	colour   bool
	sections int
	err      error
	// fullFlag is the flag that shows long lists in full. It is empty if this printer already does.
	fullFlag   string
	summarised bool
}

// New returns a Printer that shows every list in full.
func New(out io.Writer) *Printer { return &Printer{out: out, colour: supportsColour(out)} }

// Err returns the first failure to write.
func (p *Printer) Err() error { return p.err }

// Heading starts a section.
func (p *Printer) Heading(format string, args ...any) {
	if p.sections++; p.sections > 1 {
		p.Line("")
	}
	p.write(bold, fmt.Sprintf(format, args...))
}

// Line writes one line.
func (p *Printer) Line(format string, args ...any) {
	look := plain
	if strings.HasPrefix(format, "warning:") {
		look = yellow
	}
	p.write(look, fmt.Sprintf(format, args...))
}

// Lines writes text that has line breaks of its own, each line after the indent.
func (p *Printer) Lines(indent, text string) {
	for line := range strings.Lines(text) {
		p.write(plain, indented(indent, line))
	}
}

func indented(indent, line string) string {
	return indent + strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")
}

func (p *Printer) write(look style, line string) {
	if line = Plain(line); p.colour && look != plain {
		line = "\x1b[" + string(look) + "m" + line + "\x1b[0m"
	}
	if p.err == nil {
		_, p.err = fmt.Fprintln(p.out, line)
	}
}

// Table writes indented rows under their column names, and nothing if there are no rows.
func (p *Printer) Table(columns []string, rows [][]string) {
	if len(rows) == 0 || p.err != nil {
		return
	}
	table := tabwriter.NewWriter(p.out, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{columns}, rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = Plain(cell); cell == "" {
				cells[i] = "-"
			}
		}
		// tabwriter buffers its input, so Flush reports any failure.
		_, _ = fmt.Fprintln(table, "  "+strings.Join(cells, "\t"))
	}
	p.err = table.Flush()
}

// section writes a heading and a table, and nothing if there are no rows. It cuts a long table short.
func (p *Printer) section(heading string, columns []string, rows [][]string) {
	if len(rows) > 0 {
		p.Heading("%s", heading)
		shown, omitted := Shorten(p, rows)
		p.Table(columns, shown)
		p.Omitted(len(omitted))
	}
}

// Rows makes a table's rows from a list.
func Rows[T any](list []T, row func(T) []string) [][]string {
	rows := make([][]string, len(list))
	for i, element := range list {
		rows[i] = row(element)
	}
	return rows
}

// Plain replaces control characters, which a terminal would act on.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// JSON writes a value as indented JSON.
func JSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
