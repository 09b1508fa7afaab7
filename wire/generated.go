package wire

import (
	"reflect"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// Code is what wiregen wrote for one type, which gives it from a WireCode method.
// Programs have no need of it, nor of [NewCode], [AppendError] and [UnmarshalError].
type Code struct {
	typ       reflect.Type
	stamp     uint64
	append    func([]byte, mem.Ptr) ([]byte, error)
	unmarshal func([]byte, mem.Ptr) error
	write     func(*Writer, mem.Ptr) bool
	read      func(*Reader, mem.Ptr) bool
}

// NewCode bundles generated functions with the stamp of the schema that they follow.
// They must not keep the Writer or Reader.
func NewCode[T any](stamp uint64, appendTo func([]byte, *T) ([]byte, error), unmarshal func([]byte, *T) error,
	write func(*Writer, *T) bool, read func(*Reader, *T) bool,
) *Code {
	return &Code{
		typ: reflect.TypeFor[T](), stamp: stamp,
		append:    mem.Cast[func([]byte, mem.Ptr) ([]byte, error)](appendTo),
		unmarshal: mem.Cast[func([]byte, mem.Ptr) error](unmarshal),
		write:     mem.Cast[func(*Writer, mem.Ptr) bool](write),
		read:      mem.Cast[func(*Reader, mem.Ptr) bool](read),
	}
}

// Suspend gives generated code the Writer's state, to keep in registers until Resume.
func (w *Writer) Suspend() (out []byte, pending uint64, used uint) { return w.buf, w.pending, w.used }

// Resume takes back what Suspend gave.
func (w *Writer) Resume(out []byte, pending uint64, used uint) {
	w.buf, w.pending, w.used = out, pending, used
}

// ResetAt is Reset for generated code that has itself read up to a bit of data[at].
func (r *Reader) ResetAt(data []byte, at int, bit uint) {
	r.Reset(data)
	r.pos = 8*uint64(at) + uint64(bit)
}

// AppendError explains why generated code, which carries no messages, refused *v.
// It hands dst back, so that the caller need keep nothing across the call.
func AppendError(dst []byte, v any) ([]byte, error) {
	p, at, err := planOf(v, "")
	if err == nil {
		_, err = p.interpretAppend(nil, at)
	}
	return dst, explained(err)
}

// UnmarshalError explains why generated code refused data.
func UnmarshalError(data []byte, v any) error {
	p, at, err := planOf(v, "")
	if err == nil {
		err = p.interpretUnmarshal(data, at)
	}
	return explained(err)
}

// explained returns the interpreter's error for what generated code refused.
func explained(err error) error {
	if err == nil {
		return fault.New(ErrType, "generated code refused what its schema accepts; run go generate, and check that hooks always give the same answer")
	}
	return err
}

// generatedCode returns the code for n's type, if it has some and n is that type as declared.
func generatedCode(n *schema.Node) (*Code, error) {
	source, ok := schema.Declared[interface{ WireCode() *Code }](n.Type, "WireCode")
	if !ok || n.Kind == schema.Mix {
		return nil, nil
	}
	code := source.WireCode()
	if code.typ != n.Type {
		return nil, nil
	}
	if code.stamp == n.Stamp() {
		return code, nil
	}
	declared, err := schema.Build(n.Type, "", schema.Message)
	if err != nil || code.stamp == declared.Stamp() {
		return nil, err // n is under some field's tag
	}
	return nil, fault.New(ErrType, "the generated code for %v no longer matches its fields or tags; run go generate", n.Type)
}
