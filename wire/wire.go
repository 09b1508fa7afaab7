// Package wire packs Go values into as few bits as their struct tags allow.
//
//	type Player struct {
//		Name   string     `wire:"maxlen=31"`
//		Health uint8      `wire:"range=0..100"`
//		Pos    [2]float32 `wire:"range=-512..512,step=0.25"`
//		Alive  bool
//	}
//
//	data, err := wire.Marshal(&player)
//	err = wire.Unmarshal(data, &player)
//
// Every field counts, exported or not, unless it is tagged `wire:"-"`. A value that does not
// fit its tag is an error that names the field. The bytes are the same on every machine.
//
// [Marshal] needs no set-up; the wiregen command makes it several times faster. [Codec] adds
// deltas and a report of sizes, [Registry] tells message types apart, [Save] is for files,
// and [Exact] copies, hashes and compares a game's state. [Writer] and [Reader] are the bits
// underneath. The manual, with every tag, is docs/wire.md.
package wire

import (
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/pack"
)

// Limits on any value, when encoding and decoding alike.
const (
	MaxLen   = schema.MaxLen   // elements of a slice or map, or bytes of a string: 67,108,864
	MaxDepth = schema.MaxDepth // levels of a recursive type: 10,000
)

// The kinds of error, for [errors.Is]. The message names the field and the cause.
var (
	ErrType  = fault.ErrType  // a type or tag cannot be used, or its generated code is stale
	ErrValue = fault.ErrValue // a value does not fit its tag, or cannot be saved
	ErrData  = fault.ErrData  // bytes are truncated, overlong or otherwise not a value of the type
)

// Marshal returns the encoding of *v. If v is not a pointer, it encodes v itself.
func Marshal(v any) ([]byte, error) {
	p, at, err := planOfValue(v)
	if err != nil {
		return nil, err
	}
	data, err := p.append(make([]byte, 0, p.sizeHint.Load()), at)
	if err != nil {
		return nil, err
	}
	p.noteSize(len(data))
	return data, nil
}

// Append is like [Marshal], but appends to dst, and allocates only if dst must grow.
// On an error it returns dst as it was.
func Append(dst []byte, v any) ([]byte, error) {
	if p, at := recentPlan(v); p != nil {
		return p.append(dst, at)
	}
	p, at, err := planOfValue(v)
	if err != nil {
		return dst, err
	}
	return p.append(dst, at)
}

// Unmarshal decodes exactly one value into *v, reusing the storage of its slices, maps and
// pointers. It keeps no reference to data. After an error *v may be partly overwritten.
func Unmarshal(data []byte, v any) error {
	if p, at := recentPlan(v); p != nil {
		return p.unmarshal(data, at)
	}
	p, at, err := planOfWhole(v)
	if err != nil {
		return err
	}
	return p.unmarshal(data, at)
}

// Write adds *v to w, as a field with the given tag would be. It is for custom codecs,
// and for packets that hold several values.
func Write(w *Writer, v any, tag string) error {
	p, at, err := planOf(v, tag)
	if err != nil {
		return err
	}
	return p.program.encode(w, at)
}

// Read is the reverse of [Write].
func Read(r *Reader, v any, tag string) error {
	if r.version1 {
		return readVersion1(r, v, tag)
	}
	p, at, err := planOf(v, tag)
	if err != nil {
		return err
	}
	return p.program.decode(r, at)
}

// A plan is all that is known of one type under one tag.
type plan struct {
	planKey
	node        *schema.Node
	program     *program
	append      func(dst []byte, v mem.Ptr) ([]byte, error) // generated if possible
	unmarshal   func(data []byte, v mem.Ptr) error
	fingerprint func() uint64
	sizeHint    atomic.Int32
	ofPointer   bool
	version1    bool // see version1.go
}

type planKey struct {
	pointerType mem.Ptr // the first word of an interface that holds a *T
	tag         string
}

// A lookup in plans costs more than a small message, so tables of recent ones stand in front.
var (
	plans                     sync.Map // planKey to *plan
	recentPlans, recentTagged [512]atomic.Pointer[plan]
)

func slotOf(key uintptr) uint64 { return uint64(key) * 0x9e3779b97f4a7c15 >> 55 }

func recentPlan(v any) (*plan, mem.Ptr) {
	words := mem.Unpack(v)
	if p := recentPlans[slotOf(uintptr(words.Tab))].Load(); p != nil && p.pointerType == words.Tab && words.Data != nil && !p.ofPointer {
		return p, words.Data
	}
	return nil, nil
}

func planOf(v any, tag string) (*plan, mem.Ptr, error) {
	words := mem.Unpack(v)
	slot := &recentPlans[slotOf(uintptr(words.Tab))]
	if tag != "" {
		slot = &recentTagged[slotOf(uintptr(words.Tab)+uintptr(len(tag))<<8+uintptr(tag[len(tag)-1]))]
	}
	if p := slot.Load(); p != nil && p.pointerType == words.Tab && p.tag == tag && words.Data != nil {
		return p, words.Data, nil
	}
	typ := reflect.TypeOf(v)
	if typ == nil || typ.Kind() != reflect.Pointer || words.Data == nil {
		return nil, nil, fault.New(ErrType, "need a pointer that is not nil, such as &v, and got %T", v)
	}
	key := planKey{words.Tab, tag}
	found, ok := plans.Load(key)
	if !ok {
		p, err := newPlan(typ.Elem(), tag, schema.Message)
		if err != nil {
			return nil, nil, err
		}
		p.planKey = key
		found, _ = plans.LoadOrStore(key, p)
	}
	slot.Store(found.(*plan))
	return found.(*plan), words.Data, nil
}

// planOfWhole refuses a pointer to a pointer. That would be an optional value, which the other end, given
// the pointer itself, would misread.
func planOfWhole(v any) (*plan, mem.Ptr, error) {
	p, at, err := planOf(v, "")
	if err == nil && p.ofPointer {
		return nil, nil, fault.New(ErrType, "%T is a pointer to a pointer; pass the pointer itself", v)
	}
	return p, at, err
}

// planOfValue is planOfWhole for callers that only read, and so can take a value too.
func planOfValue(v any) (*plan, mem.Ptr, error) {
	p, at, err := planOfWhole(v)
	if err == nil || v == nil || reflect.TypeOf(v).Kind() == reflect.Pointer {
		return p, at, err
	}
	copied := reflect.New(reflect.TypeOf(v))
	copied.Elem().Set(reflect.ValueOf(v))
	return planOf(copied.Interface(), "")
}

func newPlan(typ reflect.Type, tag string, mode schema.Mode) (*plan, error) {
	node, err := schema.Build(typ, tag, mode)
	if err != nil {
		return nil, err
	}
	return planOfNode(node, mode == schema.Message)
}

// planOfNode returns the plan that follows a schema, with the help of generated code if told to.
func planOfNode(node *schema.Node, generated bool) (_ *plan, err error) {
	p := &plan{node: node, ofPointer: node.Type.Kind() == reflect.Pointer, fingerprint: sync.OnceValue(node.Fingerprint)}
	if p.program, err = compile(node, generated); err != nil {
		return nil, err
	}
	p.append, p.unmarshal = p.interpretAppend, p.interpretUnmarshal
	if steps := p.program.steps; len(steps) == 1 && steps[0].kind == wordStep {
		p.useWord(&steps[0].word)
	}
	if generated {
		if code, _ := generatedCode(node); code != nil { // compile has reported any error
			p.append, p.unmarshal = code.append, code.unmarshal
		}
	}
	return p, nil
}

// useWord is for a type that fits one word, as most inputs do, and so needs no Writer or Reader.
func (p *plan) useWord(only *word) {
	size := (only.bits + 7) / 8
	p.append = func(dst []byte, v mem.Ptr) ([]byte, error) {
		if bits, ok := only.pack(v); ok {
			return pack.Flush(dst, bits, uint(only.bits)), nil
		}
		return p.interpretAppend(dst, v)
	}
	p.unmarshal = func(data []byte, v mem.Ptr) error {
		if len(data) == size {
			if bits := pack.Short(data); bits>>uint(only.bits) == 0 && only.unpack(v, bits) {
				return nil
			}
		}
		return p.interpretUnmarshal(data, v)
	}
}

// named puts the type's name at the front of an error's path.
func (p *plan) named(err error) error {
	if err == nil {
		return nil
	}
	return fault.In(schema.Name(p.node.Type), err)
}

// noteSize moves the hint towards the size of recent values. It seldom writes, as many
// goroutines may be reading.
func (p *plan) noteSize(size int) {
	if hint := int(p.sizeHint.Load()); size > hint || size < hint/4 {
		p.sizeHint.Store(int32(min(size, 2*hint+64, 1<<20)))
	}
}

func (p *plan) interpretAppend(dst []byte, v mem.Ptr) ([]byte, error) {
	var w Writer
	w.buf = dst
	if err := p.program.encode(&w, v); err != nil {
		return dst, p.named(err)
	}
	return w.Bytes(), nil
}

func (p *plan) interpretUnmarshal(data []byte, v mem.Ptr) error {
	var r Reader
	r.Reset(data)
	return p.decodeRest(&r, v)
}

// decodeRest decodes a value that must be the last thing in r.
func (p *plan) decodeRest(r *Reader, v mem.Ptr) error {
	r.version1 = p.version1
	if err := p.program.decode(r, v); err != nil {
		return p.named(err)
	}
	if r.Finish() != nil {
		return p.named(r.fault())
	}
	return nil
}
