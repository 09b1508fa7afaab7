package wire

import (
	"cmp"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/pack"
)

// A plan is all that is known of one type under one tag.
type plan struct {
	tag         string
	typ         *mem.Type
	node        *schema.Node
	program     *program
	code        *pack.Code // or nil
	fingerprint func() uint64
	sizeHint    atomic.Int32
	version1    bool // see version1.go
}

type planKey struct {
	typ reflect.Type
	tag string
}

// A lookup in plans costs more than a small message, so tables of recent ones stand in front.
var (
	plans                     sync.Map // planKey to *plan
	recentPlans, recentWholes [512]atomic.Pointer[plan]
)

func slotOf(key uintptr) uint64 { return uint64(key) * 0x9e3779b97f4a7c15 >> 55 }

// recentWhole is planOfWhole for a plan in the table. If it is not there, the variable does not exist.
func recentWhole(v any) (p *plan, at mem.Var) {
	p = recentWholes[slotOf(mem.TypeID(v))].Load()
	if p != nil {
		at = p.typ.Var(v)
	}
	return p, at
}

// planOf returns the plan of what v points at, and that variable.
func planOf(v any, tag string) (*plan, mem.Var, error) {
	id := mem.TypeID(v)
	if tag != "" {
		id += uintptr(len(tag))<<8 + uintptr(tag[len(tag)-1])
	}
	slot := &recentPlans[slotOf(id)]
	if p := slot.Load(); p != nil && p.tag == tag && p.typ.Var(v).Exists() {
		return p, p.typ.Var(v), nil
	}
	pointer := reflect.ValueOf(v)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return nil, mem.Var{}, notPointerError(v)
	}
	key := planKey{pointer.Type().Elem(), tag}
	found, ok := plans.Load(key)
	if !ok {
		p, err := newPlan(key.typ, tag, schema.Message)
		if err != nil {
			return nil, mem.Var{}, err
		}
		p.tag = tag
		found, _ = plans.LoadOrStore(key, p)
	}
	p := found.(*plan)
	slot.Store(p)
	return p, p.typ.Pointee(pointer), nil
}

func notPointerError(v any) error {
	return fault.New(ErrType, "need a pointer that is not nil, such as &v, and got %T", v)
}

// planOfWhole refuses a pointer to a pointer. That would be an optional value, which the other end, given
// the pointer itself, would misread.
func planOfWhole(v any) (*plan, mem.Var, error) {
	if p, at := recentWhole(v); at.Exists() {
		return p, at, nil
	}
	p, at, err := planOf(v, "")
	if err != nil {
		return nil, at, err
	}
	if p.node.Type.Kind() == reflect.Pointer {
		return nil, at, fault.New(ErrType, "%T is a pointer to a pointer; pass the pointer itself", v)
	}
	recentWholes[slotOf(mem.TypeID(v))].Store(p)
	return p, at, nil
}

// planOfValue is planOfWhole for callers that only read, and so can take a value too.
func planOfValue(v any) (*plan, mem.Var, error) {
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
func planOfNode(node *schema.Node, generated bool) (*plan, error) {
	program, err := compile(node, generated)
	if err != nil {
		return nil, err
	}
	p := &plan{typ: node.Mem, node: node, program: program, fingerprint: sync.OnceValue(node.Fingerprint)}
	if generated {
		p.code, err = generatedCode(node)
	}
	return p, err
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

func (p *plan) append(dst []byte, v mem.Var) ([]byte, error) {
	if p.code != nil {
		return p.code.Append(dst, v)
	}
	w := Writer{buf: dst}
	if err := p.program.encode(&w, v); err != nil {
		return dst, p.named(err)
	}
	return w.Bytes(), nil
}

// appendMeasuring is append that also gives how many bits each outermost custom codec wrote.
func (p *plan) appendMeasuring(dst []byte, v mem.Var) (data []byte, customBits []uint64, err error) {
	w := Writer{buf: dst, measured: &customBits}
	if err := p.program.encode(&w, v); err != nil {
		return dst, nil, p.named(err)
	}
	return w.Bytes(), customBits, nil
}

func (p *plan) unmarshal(data []byte, v mem.Var) error {
	if p.code != nil {
		return p.code.Unmarshal(data, v)
	}
	r := Reader{data: data, end: 8 * uint64(len(data))}
	r.tail, r.tailPos = tailOf(data)
	return p.decodeRest(&r, v)
}

// decodeRest decodes a value that must be the last thing in r.
func (p *plan) decodeRest(r *Reader, v mem.Var) error {
	r.version1, r.strings.Several = p.version1, p.node.Strings > 1
	err := p.program.decode(r, v)
	if err == nil && r.Finish() == nil {
		return nil
	}
	return p.named(cmp.Or(err, r.fault()))
}
