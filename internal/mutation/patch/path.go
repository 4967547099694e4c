package patch

import (
	"strconv"
	"strings"
)

// place is a position in an object. It is spelled out only when something happens there.
type place struct {
	parent *place
	// name is a field's name or, in a list, an entry's identity.
	name    string
	index   int
	isEntry bool
	// isNew is true inside a value that the patch adds as a whole.
	isNew bool
}

func (p *place) child(name string) *place {
	return &place{parent: p, name: name, isNew: p.isNew}
}

func (p *place) entry(index int, identity string) *place {
	return &place{parent: p, name: identity, index: index, isEntry: true, isNew: p.isNew}
}

func (p *place) asNew() *place {
	inside := *p
	inside.isNew = true
	return &inside
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// pointer spells the place for a JSON Patch.
func (p *place) pointer() string {
	switch {
	case p.parent == nil:
		return ""
	case p.isEntry:
		return p.parent.pointer() + "/" + strconv.Itoa(p.index)
	default:
		return p.parent.pointer() + "/" + pointerEscapes.Replace(p.name)
	}
}

// field spells the place for people.
func (p *place) field() string {
	switch {
	case p.parent == nil:
		return ""
	case p.isEntry || strings.ContainsAny(p.name, "./"):
		return p.parent.field() + "[" + p.name + "]"
	case p.parent.parent == nil:
		return p.name
	default:
		return p.parent.field() + "." + p.name
	}
}
