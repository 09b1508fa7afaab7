package wire

import (
	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/pack"
)

func init() { pack.Runtime = interpreter{} }

// interpreter is the run-time codec as generated code calls it. See [pack.Interpreter].
type interpreter struct{}

func (interpreter) Write(out []byte, carry uint64, by uint, v any, tag string) ([]byte, uint64, uint, bool) {
	w := Writer{buf: out, pending: carry, used: by}
	err := Write(&w, v, tag)
	out = w.settled()
	return out, w.pending, w.used, err == nil
}

func (interpreter) Read(data []byte, at int, by uint, v any, tag string) (int, uint, bool) {
	var r Reader
	r.Reset(data)
	r.pos = 8*uint64(at) + uint64(by)
	err := Read(&r, v, tag)
	return int(r.pos / 8), uint(r.pos % 8), err == nil && r.failure == 0
}

func (interpreter) AppendError(v any) error {
	p, at, err := planOf(v, "")
	if err == nil {
		err = p.named(p.program.encode(new(Writer), at))
	}
	return explained(err)
}

func (interpreter) UnmarshalError(data []byte, v any) error {
	p, at, err := planOf(v, "")
	if err == nil {
		var r Reader
		r.Reset(data)
		err = p.decodeRest(&r, at)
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
func generatedCode(n *schema.Node) (*pack.Code, error) {
	source, ok := schema.Declared[interface{ WireCode() *pack.Code }](n.Type, "WireCode")
	if !ok || n.Kind == schema.Mix {
		return nil, nil
	}
	code := source.WireCode()
	if code.Type != n.Type {
		return nil, nil
	}
	if code.Stamp == n.Stamp() {
		return code, nil
	}
	declared, err := schema.Build(n.Type, "", schema.Message)
	if err != nil || code.Stamp == declared.Stamp() {
		return nil, err // n is under some field's tag
	}
	return nil, fault.New(ErrType, "the generated code for %v no longer matches its fields or tags; run go generate", n.Type)
}
