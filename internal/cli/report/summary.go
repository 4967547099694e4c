package report

import (
	"cmp"
	"slices"
)

// maxRows is the length above which a list is summarised. It keeps the plan for a large cluster to about two screens.
const maxRows = 12

// Summarise makes the printer shorten long lists. flag is the command's flag that shows them in full.
func (p *Printer) Summarise(flag string) { p.fullFlag = flag }

// tooLong reports whether a list of that length must be summarised. If so, Finish tells the reader how to see it all.
func (p *Printer) tooLong(length int) bool { return p.longerThan(length, maxRows) }

func (p *Printer) longerThan(length, limit int) bool {
	long := p.fullFlag != "" && length > limit
	p.summarised = p.summarised || long
	return long
}

// Finish ends a report, and returns the first failure to write.
func (p *Printer) Finish() error {
	if p.summarised {
		p.Line("")
		p.Line("Long lists are summarised. Add %s to see everything.", p.fullFlag)
	}
	return p.err
}

// Shorten splits a list into the items to print and the items to count.
func Shorten[T any](p *Printer, items []T) (shown, omitted []T) {
	if p.tooLong(len(items)) {
		return items[:maxRows], items[maxRows:]
	}
	return items, nil
}

// Omitted writes how many items of a list were left out, if any were.
func (p *Printer) Omitted(count int) {
	if count > 0 {
		p.Line("  … and %d more", count)
	}
}

// List writes indented lines, and cuts a long list short.
func (p *Printer) List(lines []string) {
	shown, omitted := Shorten(p, lines)
	for _, line := range shown {
		p.Line("  %s", line)
	}
	p.Omitted(len(omitted))
}

// groupBy returns the groups of items that share a key, largest first. Groups of equal size keep the order of the input.
func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, found := index[k]
		if !found {
			i, index[k], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	slices.SortStableFunc(groups, func(a, b []T) int { return cmp.Compare(len(b), len(a)) })
	return groups
}

// groupedTable has a row for each item while it is short, and a row for each group of similar items once it is long.
type groupedTable[T any] struct {
	columns []string
	row     func(T) []string

	groupKey     func(T) any
	groupColumns []string
	groupRow     func(first T, group []T) []string
}

// section writes a heading and the table, and nothing if there are no items.
func (t groupedTable[T]) section(p *Printer, heading string, items []T) {
	if len(items) > 0 {
		p.Heading("%s", heading)
		t.write(p, items)
	}
}

func (t groupedTable[T]) write(p *Printer, items []T) {
	if !p.tooLong(len(items)) {
		p.Table(t.columns, Rows(items, t.row))
		return
	}
	shown, omitted := Shorten(p, groupBy(items, t.groupKey))
	p.Table(t.groupColumns, Rows(shown, func(group []T) []string { return t.groupRow(group[0], group) }))
	p.Omitted(len(slices.Concat(omitted...)))
}

func count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}

func sum[T any, N int | float64](items []T, value func(T) N) (total N) {
	for _, item := range items {
		total += value(item)
	}
	return total
}
