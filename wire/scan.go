package wire

import (
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// A Report lists the consecutive parts of an encoded value.
type Report []Part

// A Part is a field, or the length, presence bit or union tag that goes with one.
type Part struct {
	Path         string // such as "Items[2].Amount" or "Items (length)"
	Offset, Bits int
}

// Report says which part of *v takes which bits.
func (c *Codec[T]) Report(v *T) (Report, error) {
	data, err := c.Append(nil, v)
	if err != nil {
		return nil, err
	}
	var r Reader
	r.Reset(data)
	var report Report
	err = scanner{&r, &report}.value(c.plan.node, "")
	return report, c.plan.named(err)
}

// Bits returns the size of the whole, before padding.
func (r Report) Bits() int {
	if len(r) == 0 {
		return 0
	}
	return r[len(r)-1].Offset + r[len(r)-1].Bits
}

var indexes = regexp.MustCompile(`\[\d+\]`)

// String returns a table of sizes, in which the elements of a list are added together.
func (r Report) String() string {
	var paths []string
	sums := map[string]int{}
	for _, part := range r {
		path := indexes.ReplaceAllString(part.Path, "[]")
		if sums[path] == 0 {
			paths = append(paths, path)
		}
		sums[path] += part.Bits
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 0, ' ', tabwriter.AlignRight)
	for _, path := range paths {
		fmt.Fprintf(table, "%d\t %s\n", sums[path], path)
	}
	fmt.Fprintf(table, "%d\t bits in all: %d bytes\n", r.Bits(), (r.Bits()+7)/8)
	table.Flush()
	return text.String()
}

// A scanner passes over encoded values without building them. The data may be hostile.
type scanner struct {
	r      *Reader
	report *Report // or nil
}

func skip(r *Reader, n *schema.Node) error { return scanner{r: r}.value(n, "") }

// note reports the bits from start to here.
func (s scanner) note(start uint64, path, role string) {
	if s.report != nil && s.r.pos > start {
		*s.report = append(*s.report, Part{strings.TrimSpace(path + role), int(start), int(s.r.pos - start)})
	}
}

func (s scanner) join(path, step string) string {
	if s.report == nil {
		return ""
	}
	return fault.Join(path, step)
}

func (s scanner) value(n *schema.Node, path string) (err error) {
	r, start := s.r, s.r.pos
	switch {
	case n.IsLeaf(), n.Fixed && s.report == nil:
		r.pass(uint64(n.MinBits))
	case n.Kind == schema.Varint:
		r.Varint()
	case n.Kind == schema.Custom:
		err = decodeCustom(r, n, n.Mem.New())
	case n.Kind == schema.Struct:
		for _, f := range n.Fields {
			if err := s.value(f.Node, s.fieldPath(path, f)); err != nil {
				return err
			}
		}
		return nil
	default:
		outer := r.nest
		if n.Recursive {
			err = r.nest.Enter(0, ErrData)
		}
		if err == nil {
			err = s.container(n, path)
		}
		r.nest = outer
		return err
	}
	if s.note(start, path, ""); err != nil {
		return err
	}
	return r.fault()
}

func (s scanner) fieldPath(path string, f schema.Field) string {
	if f.Kind != schema.Mix || s.report == nil {
		return s.join(path, f.Name)
	}
	var digits []string
	for _, digit := range f.Fields {
		digits = append(digits, digit.Name)
	}
	return fault.Join(path, strings.Join(digits, "+"))
}

func (s scanner) container(n *schema.Node, path string) error {
	r, start := s.r, s.r.pos
	if n.Kind == schema.Pointer || n.Kind == schema.Union || n.Kind == schema.Convert {
		choice := r.Uint(choiceBits(n))
		s.note(start, path, " (tag)")
		if n.Kind == schema.Union && choice > n.Top {
			return n.CodeError(choice)
		}
		if held := chosen(n, choice); held != nil {
			return s.value(held, path)
		}
		return r.fault()
	}
	least, padded := n.ElementBits()
	count := n.Len.Max
	if n.Kind != schema.Array {
		var err error
		if count, err = decodeLength(r, n, least); err != nil {
			return err
		}
		s.note(start, path, " (length)")
	}
	if n.Kind == schema.String || n.Kind == schema.Binary || n.Kind == schema.Slice && n.Elem.IsByte() {
		start = r.pos
		r.pass(uint64(count) * uint64(least))
		s.note(start, path, "")
		return r.fault()
	}
	for i := range count {
		start, element := r.pos, ""
		if s.report != nil {
			element = path + fault.Index(i)
		}
		if n.Key != nil {
			if err := s.value(n.Key, s.join(element, "key")); err != nil {
				return err
			}
		}
		if err := s.value(n.Elem, element); err != nil {
			return err
		}
		if padded && n.Kind != schema.Array && r.pos == start {
			r.pass(1)
			s.note(start, element, "")
		}
	}
	return r.fault()
}

// choiceBits returns the width of what tells the contents of a Pointer, Union or Convert.
func choiceBits(n *schema.Node) int {
	if n.HasPresenceBit() {
		return 1
	}
	return n.Bits
}

// chosen returns the contents that a valid choice stands for, or nil.
func chosen(n *schema.Node, choice uint64) *schema.Node {
	switch {
	case n.Kind == schema.Union && choice > 0:
		return n.Variants[choice-1].Node
	case choice > 0 || choiceBits(n) == 0:
		return n.Elem
	}
	return nil
}

func (r *Reader) pass(bits uint64) {
	if r.Has(bits) {
		r.pos += bits
	}
}
