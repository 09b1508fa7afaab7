package schema

import (
	"go/token"
	"maps"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/instep-netcode/instep/wire/internal/fault"
)

// A tag maps each option to its value, which is "" for a flag. Tags are never changed.
type tag map[string]string

type valueRule uint8

const (
	noValue valueRule = iota + 1
	needsValue
	mayHaveValue
)

var options = map[string]valueRule{
	"range": needsValue, "step": needsValue, "bits": needsValue, "enum": needsValue,
	"from": needsValue, "was": needsValue, "maxlen": needsValue, "len": needsValue,
	"varint": noValue, "half": noValue, "single": noValue, "ascii": noValue,
	"angle": mayHaveValue, "rotation": mayHaveValue, "mix": mayHaveValue,
}

var (
	optionPrefix = regexp.MustCompile(`^((key|elem)\.)*`)
	mentionsWire = regexp.MustCompile(`(?i)(^|[\s,;"])wire\s*[:=]`)
	wireKey      = regexp.MustCompile(`(^|[\s,;"])wire:"`)
	decimal      = regexp.MustCompile(`^[-+]?(0[xX][0-9a-fA-F_]+|[0-9_]*\.?[0-9][0-9_]*([eE][-+]?[0-9]{1,3})?(/[1-9][0-9]*)?)$`)
)

func typeError(format string, args ...any) error { return fault.New(fault.ErrType, format, args...) }

// fieldTag returns the text of a field's tag. Go ignores a badly quoted tag; we must not.
func fieldTag(f reflect.StructField) (string, error) {
	text, ok := f.Tag.Lookup("wire")
	if !ok && mentionsWire.MatchString(string(f.Tag)) {
		return "", typeError("cannot read the tag `%s`; write it as `wire:\"…\"`, apart from other tags by a space", f.Tag)
	}
	if len(wireKey.FindAllString(string(f.Tag), 2)) > 1 {
		return "", typeError("Go reads only the first wire tag in `%s`; join their options with commas", f.Tag)
	}
	return strings.TrimSpace(text), nil
}

func parseTag(text string) (tag, error) {
	t := tag{}
	for part := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(part, "=")
		name, value = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(value)
		if name == "" && value == "" {
			continue
		}
		switch rule := options[optionPrefix.ReplaceAllString(name, "")]; {
		case rule == 0:
			return nil, typeError("unknown tag option %q; the options are %s, or - alone",
				name, strings.Join(slices.Sorted(maps.Keys(options)), ", "))
		case rule == needsValue && value == "":
			return nil, typeError("tag option %s needs a value", name)
		case rule == noValue && value != "":
			return nil, typeError("tag option %s takes no value", name)
		case strings.HasSuffix(name, ".was"):
			return nil, typeError("tag option was applies only to a field itself")
		case t.has(name):
			return nil, typeError("tag option %s is given twice", name)
		}
		t[name] = value
	}
	return t, nil
}

func (t tag) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(t)) {
		parts = append(parts, strings.TrimSuffix(name+"="+t[name], "="))
	}
	return strings.Join(parts, ",")
}

func (t tag) has(name string) bool {
	_, ok := t[name]
	return ok
}

func (t tag) without(names ...string) tag {
	rest := maps.Clone(t)
	for _, name := range names {
		delete(rest, name)
	}
	return rest
}

// only refuses options other than the given ones.
func (t tag) only(typ reflect.Type, names ...string) error {
	if rest := t.without(names...); len(rest) == len(t) && len(t) > 0 {
		return typeError("%q does not apply to %v", t, typ)
	} else if len(rest) > 0 {
		return typeError("%q does not apply to %v tagged %q", rest, typ, t.without(slices.Collect(maps.Keys(rest))...))
	}
	return nil
}

// inner splits what a container's tag says of its keys from what it says of its elements.
func (t tag) inner() (key, elem tag) {
	key, elem = tag{}, tag{}
	for _, name := range slices.Sorted(maps.Keys(t)) {
		if rest, ok := strings.CutPrefix(name, "key."); ok {
			key[rest] = t[name]
		} else if name != "maxlen" && name != "len" {
			elem[strings.TrimPrefix(name, "elem.")] = t[name]
		}
	}
	return key, elem
}

func (t tag) count(name string, least, most int) (int, error) {
	v := number(t[name])
	if v == nil || !v.IsInt() || v.Cmp(big.NewRat(int64(least), 1)) < 0 || v.Cmp(big.NewRat(int64(most), 1)) > 0 {
		return 0, typeError("%s=%s must be a whole number from %d to %d", name, t[name], least, most)
	}
	return int(v.Num().Int64()), nil
}

func (t tag) bounds(name string) (low, high *big.Rat, err error) {
	from, to, ok := strings.Cut(t[name], "..")
	low, high = number(from), number(to)
	if !ok || low == nil || high == nil || low.Cmp(high) > 0 || strings.Contains(t[name], "...") {
		return nil, nil, typeError("%s=%s must be LOW..HIGH, such as 0..15", name, t[name])
	}
	return low, high, nil
}

func (t tag) positive(name string) (*big.Rat, error) {
	if v := number(t[name]); v != nil && v.Sign() > 0 {
		return v, nil
	}
	return nil, typeError("%s=%s must be a number above zero", name, t[name])
}

// number reads 15, 0xff, 0.01, 1e6, 1/16 or pi exactly, or returns nil.
func number(text string) *big.Rat {
	switch text = strings.TrimSpace(text); strings.ToLower(text) {
	case "pi":
		return new(big.Rat).SetFloat64(math.Pi)
	case "-pi":
		return new(big.Rat).SetFloat64(-math.Pi)
	}
	if !decimal.MatchString(text) {
		return nil
	}
	v, _ := new(big.Rat).SetString(text)
	return v
}

// formerNames reads the option was, which is about a field and not about its layout.
func (t tag) formerNames() (names []string, err error) {
	if !t.has("was") {
		return nil, nil
	}
	for name := range strings.SplitSeq(t["was"], "|") {
		name = strings.TrimSpace(name)
		if !token.IsIdentifier(name) {
			return nil, typeError("was=%s must give the field's former name, or several, such as was=Gold|Coins", t["was"])
		}
		names = append(names, name)
	}
	return names, nil
}

func (t tag) length() (Length, error) {
	switch {
	case t.has("len") && t.has("maxlen"):
		return Length{}, typeError("give len or maxlen, not both")
	case t.has("len"):
		n, err := t.count("len", 0, MaxLen)
		return Length{Max: n, Exact: true}, err
	case t.has("maxlen"):
		n, err := t.count("maxlen", 0, MaxLen)
		return Length{Max: n, Bits: big.NewInt(int64(n)).BitLen()}, err
	}
	return Length{Max: MaxLen, Varint: true}, nil
}
