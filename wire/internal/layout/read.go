package layout

import (
	"slices"
	"strings"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// A layout can describe any number of values that take no bits, and can contain itself, so the
// size of the data alone does not bound the work of reading it.
const (
	MaxValues    = 1 << 24
	freeValues   = 1 << 16
	valuesPerBit = 16
	maxDepth     = 8 * schema.MaxDepth // each level of a recursive type is several nodes
)

// Bits is a *wire.Reader.
type Bits interface {
	Uint(bits int) uint64
	Varint() uint64
	Raw(dst []byte)
	Remaining() int
	Has(bits uint64) bool
	Finish() error
	Err() error
}

// A Source is data to be read.
type Source struct {
	Data []byte
	Bits Bits // at the start of Data
	// SkipCustom moves Bits past what the codec of a Custom node wrote, which only it knows.
	SkipCustom func(n *Node) error
	// ForOverlay marks the values that were rounded, as [Overlay] needs.
	ForOverlay bool
}

// Read returns the one value that the source holds.
func (l *Layout) Read(from Source) (Value, error) {
	allowed := min(freeValues+valuesPerBit*8*uint64(len(from.Data)), MaxValues)
	r := reader{layout: l, Source: from, allowed: allowed}
	v, err := r.value(&l.Nodes[0], 0)
	if err != nil {
		return nil, err
	}
	return v, fault.Wrap(fault.ErrData, r.Bits.Finish())
}

type reader struct {
	Source
	layout         *Layout
	spent, allowed uint64
	depth          int
	references     []*reference // of a snapshot, in the order of their presence bits
}

func (r *reader) position() uint64 { return 8*uint64(len(r.Data)) - uint64(r.Bits.Remaining()) }

// spend counts values before they are made.
func (r *reader) spend(values uint64) error {
	r.spent += values
	if r.spent > r.allowed {
		return fault.New(fault.ErrData, "the data has more values than the %d that may be read by a stored schema", r.allowed)
	}
	return nil
}

// value reads a value that the caller has spent for.
func (r *reader) value(n *Node, base uint64) (v Value, err error) {
	if r.depth >= maxDepth {
		return nil, fault.New(fault.ErrData, "nested more than %d deep", maxDepth)
	}
	r.depth++
	switch {
	case n.isLeaf():
		v, err = r.leaf(n, r.Bits.Uint(n.bits()), base)
	case n.Kind == Varint:
		v, err = r.layout.leaf(n, r.Bits.Varint(), base)
	case n.Optional && n.Kind != Union:
		v, err = r.optional(n)
	default:
		v, err = r.contents(n)
	}
	r.depth--
	if err == nil && r.Bits.Err() != nil {
		err = fault.Wrap(fault.ErrData, r.Bits.Err())
	}
	return v, err
}

func (r *reader) leaf(n *Node, code, base uint64) (Value, error) {
	v, err := r.layout.leaf(n, code, base)
	if r.ForOverlay && n.rounds() {
		return rounded{v, n}, err
	}
	return v, err
}

func (r *reader) optional(n *Node) (v Value, err error) {
	present := r.Bits.Uint(1) == 1
	if !r.layout.IsState() {
		if !present {
			return nil, nil
		}
		return r.contents(n)
	}
	ref := &reference{node: n}
	r.references = append(r.references, ref)
	if present {
		ref.value, err = r.contents(n)
	}
	ref.last = len(r.references) - 1
	return ref, err
}

func (r *reader) contents(n *Node) (Value, error) {
	switch n.Kind {
	case Struct:
		return r.record(n)
	case Pointer:
		target, err := r.part(n, 0)
		return pointer{target}, err
	case Proxy:
		return r.part(n, 0)
	case Lock:
		_, err := r.part(n, 0)
		return nil, err
	case Union:
		return r.variant(n)
	case Custom:
		start := r.position()
		err := r.SkipCustom(n)
		return custom{n.Names[0], r.Data, start, r.position() - start}, err
	case Snapshot:
		wide := r.Bits.Uint(1)
		state, err := r.part(n, int(wide))
		if err != nil {
			return nil, err
		}
		return snapshot{wide == 1, state}, r.trailer()
	}
	return r.list(n)
}

func (r *reader) part(n *Node, i int) (Value, error) {
	if err := r.spend(1); err != nil {
		return nil, err
	}
	return r.value(r.layout.part(n, i), 0)
}

func (r *reader) record(n *Node) (Value, error) {
	if err := r.spend(uint64(len(n.Parts))); err != nil {
		return nil, err
	}
	fields := make(record, 0, len(n.Parts))
	for i, p := range n.Parts {
		var err error
		switch part := r.layout.part(n, i); part.Kind {
		case Mix:
			fields, err = r.digits(part, fields)
		case Lock:
			_, err = r.value(part, 0)
		default:
			fields, err = r.field(p.Name, part, fields)
		}
		if err != nil {
			return nil, fault.In(p.Name, err)
		}
	}
	return fields, nil
}

func (r *reader) field(name string, n *Node, earlier record) (record, error) {
	var base integer
	if n.Integer != nil && n.Integer.From != "" {
		i := slices.IndexFunc(earlier, func(f field) bool { return f.name == n.Integer.From })
		if i < 0 {
			return nil, fault.New(fault.ErrData, "it is relative to a field that the stored schema lacks")
		}
		if err := r.spend(uint64(i / 16)); err != nil { // the search is work too
			return nil, err
		}
		base, _ = earlier[i].value.(integer)
	}
	v, err := r.value(n, base.bits)
	return append(earlier, field{name, v}), err
}

func (r *reader) digits(mix *Node, fields record) (record, error) {
	code := r.Bits.Uint(mix.bits())
	if code > mix.Top {
		return nil, fault.New(fault.ErrData, "code %d is above the highest, %d", code, mix.Top)
	}
	for i, p := range mix.Parts {
		digit := r.layout.part(mix, i)
		if err := r.spend(uint64(1 + len(p.Name)/8)); err != nil { // each step of its path is a value
			return nil, err
		}
		v, err := r.leaf(digit, code%(digit.Top+1), 0)
		if err != nil {
			return nil, fault.In(p.Name, err)
		}
		code /= digit.Top + 1
		if p.Name == "" || strings.ContainsAny(p.Name[:1], ".[") {
			return nil, fault.New(fault.ErrData, "a digit in the stored schema belongs to no field")
		}
		fields = with(fields, p.Name, v).(record)
	}
	return fields, nil
}

func (r *reader) variant(n *Node) (Value, error) {
	code := r.Bits.Uint(n.bits())
	if n.Optional {
		if code == 0 {
			return nil, nil
		}
		code--
	}
	if code >= uint64(len(n.Parts)) {
		return nil, fault.New(fault.ErrData, "variant %d is not among the %d stored", code, len(n.Parts))
	}
	if err := r.spend(code / 16); err != nil { // the search for namesakes is work too
		return nil, err
	}
	v, err := r.part(n, int(code))
	name := n.Parts[code].Name
	return variant{name, n.namesakesBefore(int(code)), v}, fault.In("("+name+")", err)
}

func (n *Node) namesakesBefore(part int) (count int) {
	for _, p := range n.Parts[:part] {
		if p.Name == n.Parts[part].Name {
			count++
		}
	}
	return count
}

func (r *reader) list(n *Node) (Value, error) {
	count := n.Top
	switch n.Length {
	case BoundedLength:
		count = r.Bits.Uint(n.bits())
	case VarintLength:
		count = r.Bits.Varint()
	}
	if count > n.Top {
		return nil, fault.New(fault.ErrData, "a length of %d is over its limit of %d", count, n.Top)
	}
	if n.Kind != Array && !r.Bits.Has(count) { // each element takes a bit at least
		return nil, nil
	}
	switch {
	case n.Kind == Binary:
		return blob{n.Names[0], r.bytes(count, 8)}, nil
	case n.Kind == String:
		return string(r.bytes(count, r.layout.part(n, 0).bits())), nil
	case n.Kind == Slice && r.layout.part(n, 0).isByte():
		return byteSlice(r.bytes(count, 8)), nil
	case n.Kind == Array && r.layout.part(n, 0).isByte():
		return byteArray(r.bytes(count, 8)), nil
	case n.Kind == Map:
		return r.entries(n, count)
	}
	return r.elements(n, count)
}

func (r *reader) bytes(count uint64, bitsEach int) []byte {
	if !r.Bits.Has(count * uint64(bitsEach)) {
		return nil
	}
	data := make([]byte, count)
	if bitsEach == 8 {
		r.Bits.Raw(data)
		return data
	}
	for i := range data {
		data[i] = byte(r.Bits.Uint(bitsEach))
	}
	return data
}

func (r *reader) elements(n *Node, count uint64) (Value, error) {
	if err := r.spend(count); err != nil {
		return nil, err
	}
	elements := make(list, count)
	for i := range elements {
		start := r.position()
		v, err := r.value(r.layout.part(n, 0), 0)
		if err == nil && n.Kind == Slice {
			err = r.padding(start)
		}
		if err != nil {
			return nil, fault.At(i, err)
		}
		elements[i] = v
	}
	return elements, nil
}

func (r *reader) entries(n *Node, count uint64) (Value, error) {
	if err := r.spend(2 * count); err != nil {
		return nil, err
	}
	all := make(entries, count)
	for i := range all {
		start := r.position()
		var err error
		all[i].key, err = r.value(r.layout.part(n, 0), 0)
		if err == nil {
			all[i].value, err = r.value(r.layout.part(n, 1), 0)
		}
		if err == nil {
			err = r.padding(start)
		}
		if err != nil {
			return nil, fault.At(i, err)
		}
	}
	return all, nil
}

// padding reads the bit that follows an element which took none.
func (r *reader) padding(start uint64) error {
	if r.position() == start && r.Bits.Uint(1) != 0 {
		return fault.New(fault.ErrData, "a padding bit is set")
	}
	return nil
}

// trailer reads the two lists that may end a snapshot.
func (r *reader) trailer() error {
	if r.Bits.Remaining() < 8 {
		return nil
	}
	if err := r.backReferences(); err != nil {
		return err
	}
	return r.spares()
}

// backReferences reads which references repeat another.
func (r *reader) backReferences() error {
	known := uint64(len(r.references))
	var slot uint64
	for range r.Bits.Varint() {
		gap, earlier := r.Bits.Varint(), r.Bits.Varint()
		slot += gap
		if gap == 0 || gap >= known || slot >= known || earlier >= slot {
			return errBackReference()
		}
		ref, first := r.references[slot], r.references[earlier]
		if ref.value != nil || first.value == nil || uint64(first.last) >= slot || first.node.Kind != ref.node.Kind {
			return errBackReference()
		}
		ref.first, first.shared = first, true
	}
	return nil
}

// spares reads the slices' spare capacity. An element takes a byte at least, which bounds their number.
func (r *reader) spares() error {
	known := uint64(len(r.references))
	var slot, total uint64
	for i := range r.Bits.Varint() {
		gap, count := r.Bits.Varint(), r.Bits.Varint()
		slot += gap
		total += min(count, schema.MaxSpare+1)
		if gap == 0 && i > 0 || gap >= known || slot >= known || total > schema.MaxSpare {
			return errSpare()
		}
		ref := r.references[slot]
		if ref.value == nil || ref.node.Kind != Slice {
			return errSpare()
		}
		ref.spare = count
	}
	return nil
}

func errSpare() error { return fault.New(fault.ErrData, "a slice's spare capacity is malformed") }

func errBackReference() error { return fault.New(fault.ErrData, "a back-reference is malformed") }
