package schema

import (
	"cmp"
	"math"
	"math/big"
	"reflect"
	"strings"

	"github.com/instep-netcode/instep/wire/pack"
)

// maxSteps keeps quantizing well within the precision of a float64.
const maxSteps = 1 << 48

func ones(bits int) uint64 { return 1<<bits - 1 }

func powerOfTwo(n int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(n)) }

func floor(v *big.Rat) *big.Int { return new(big.Int).Div(v.Num(), v.Denom()) }

func ceil(v *big.Rat) *big.Int {
	below := floor(new(big.Rat).Neg(v))
	return below.Neg(below)
}

func twosComplement(v *big.Int) uint64 { return new(big.Int).Mod(v, powerOfTwo(64)).Uint64() }

func toFloat(v *big.Rat) float64 {
	f, _ := v.Float64()
	return f
}

// limits returns the least and greatest integer of a width.
func limits(width int, signed bool) (least, most *big.Int) {
	least = new(big.Int)
	if signed {
		width--
		least.Neg(powerOfTwo(width))
	}
	return least, new(big.Int).SetUint64(ones(width))
}

func (n *Node) integer(t tag) error {
	n.Kind, n.Step, n.Width = Int, 1, n.Type.Bits()
	n.Signed = reflect.Zero(n.Type).CanInt()
	if kind := n.Type.Kind(); kind == reflect.Int || kind == reflect.Uint {
		n.Width = 64
	}
	if number, ok := as[interface{ FractionBits() int }](n.Type); ok {
		n.Fraction = number.FractionBits()
		if n.Fraction < 0 || n.Fraction > n.Width {
			return typeError("%v claims %d fraction bits", n.Type, n.Fraction)
		}
	}
	n.setTop(ones(n.Width))
	switch {
	case t.has("varint"):
		n.Kind = Varint
		return t.only(n.Type, "varint")
	case t.has("range"):
		return n.integerRange(t)
	case n.Base != nil:
		return typeError("from needs a range or varint for the difference")
	case t.has("enum"):
		return n.enum(t)
	case t.has("angle"):
		if t["angle"] != "" {
			return typeError("an integer angle makes one turn over its whole type; use a float for angle=%s", t["angle"])
		}
		bits, err := t.count("bits", 1, n.Width)
		n.setTop(ones(bits))
		if bits < n.Width {
			n.Kind = Turn
		}
		return cmp.Or(err, t.only(n.Type, "angle", "bits"))
	case t.has("bits"):
		bits, err := t.count("bits", 1, n.Width)
		if err != nil {
			return err
		}
		least, _ := limits(bits, n.Signed)
		n.Min = twosComplement(least)
		n.setTop(ones(bits))
		return t.only(n.Type, "bits")
	case t.has("step"):
		return typeError("step needs a range")
	}
	return t.only(n.Type)
}

func (n *Node) integerRange(t tag) error {
	low, high, err := t.bounds("range")
	if err != nil {
		return err
	}
	unit := new(big.Rat).SetInt(powerOfTwo(n.Fraction))
	first, last := floor(new(big.Rat).Mul(low, unit)), ceil(new(big.Rat).Mul(high, unit))
	span := new(big.Int).Sub(last, first)
	least, most := limits(n.Width, n.Signed)
	if span.BitLen() > n.Width || n.Base == nil && (first.Cmp(least) < 0 || last.Cmp(most) > 0) {
		return typeError("range=%s does not fit in %v", t["range"], n.Type)
	}
	n.Min = twosComplement(first)
	n.setTop(span.Uint64())
	if n.Fraction > 0 && (t.has("step") || t.has("bits")) {
		steps, err := t.steps(n.Type, low, high)
		if err == nil && steps < n.Top {
			n.Kind, n.Span = Scaled, n.Top
			n.setTop(steps)
			n.keepZero(new(big.Rat).SetInt(first), new(big.Rat).SetInt(last), steps)
		}
		return err
	}
	if n.Fraction == 0 && (!low.IsInt() || !high.IsInt()) {
		return typeError("range=%s must be whole numbers for %v", t["range"], n.Type)
	}
	if t.has("step") {
		step, err := t.positive("step")
		if err != nil {
			return err
		}
		if !step.IsInt() || !step.Num().IsUint64() || n.Top%step.Num().Uint64() != 0 {
			return typeError("step=%s must be a whole number that divides range=%s", t["step"], t["range"])
		}
		n.Step = step.Num().Uint64()
		n.setTop(n.Top / n.Step)
	}
	return t.only(n.Type, "range", "step")
}

// steps returns how many even steps, no larger than the tag asks, lead from low to high.
func (t tag) steps(typ reflect.Type, low, high *big.Rat) (uint64, error) {
	if low.Cmp(high) == 0 {
		return 0, typeError("range=%s has no room for a step", t["range"])
	}
	if t.has("bits") {
		bits, err := t.count("bits", 1, 48)
		return ones(bits), cmp.Or(err, t.only(typ, "range", "bits"))
	}
	if !t.has("step") {
		return 0, typeError("a range of floats needs a step or bits, such as range=%s,step=0.01", t["range"])
	}
	step, err := t.positive("step")
	if err != nil {
		return 0, err
	}
	span := new(big.Rat).Sub(high, low)
	steps := ceil(span.Quo(span, step))
	if !steps.IsUint64() {
		return math.MaxUint64, t.only(typ, "range", "step")
	}
	return steps.Uint64(), t.only(typ, "range", "step")
}

func (n *Node) float(t tag) error {
	n.Kind = Float
	n.setTop(ones(n.Type.Bits()))
	switch {
	case t.has("half"):
		n.Kind = Half
		n.setTop(ones(16))
		return t.only(n.Type, "half")
	case t.has("single"):
		if n.Size == 8 {
			n.Kind = Single
			n.setTop(ones(32))
		}
		return t.only(n.Type, "single")
	case t.has("angle"):
		return n.circle(t)
	case t.has("range"):
		return n.grid(t)
	case t.has("step") || t.has("bits"):
		return typeError("%q needs a range", t)
	}
	return t.only(n.Type)
}

func (n *Node) grid(t tag) error {
	low, high, err := t.bounds("range")
	if err != nil {
		return err
	}
	steps, err := t.steps(n.Type, low, high)
	if err != nil {
		return err
	}
	farthest := max(math.Abs(toFloat(low)), math.Abs(toFloat(high)))
	if reflect.Zero(n.Type).OverflowFloat(farthest) || math.IsInf(2*farthest, 0) {
		return typeError("range=%s does not fit in %v", t["range"], n.Type)
	}
	n.Kind = Grid
	n.setTop(steps)
	if !n.setGrid(low, high) && n.Size == 4 {
		// The step is finer than a float32 at the ends, so take the ends as it rounds them.
		low.SetFloat64(n.Grid.Low)
		high.SetFloat64(n.Grid.High)
	}
	if steps > maxSteps || low.Cmp(high) == 0 || !n.setGrid(low, high) || farthest*n.Grid.Scale > maxSteps {
		return typeError("%q is finer than a %v can hold; use a larger step, or no tag", t, n.Type)
	}
	n.keepZero(low, high, steps)
	return nil
}

// keepZero makes the code or two that are nearest to zero stand for it, if the range holds zero
// and its steps miss it. Otherwise a stick at rest would move its player.
func (n *Node) keepZero(low, high *big.Rat, steps uint64) {
	if low.Sign() >= 0 || high.Sign() < 0 {
		return
	}
	v := n.Mem.New()
	code := n.CodeOf(v)
	n.SetCode(v, code)
	if v.Bits() == 0 {
		return
	}
	n.Zero = &ZeroCodes{code, code}
	place := new(big.Rat).Quo(low, new(big.Rat).Sub(low, high))
	place.Mul(place, new(big.Rat).SetUint64(steps))
	halfway := place.Denom().Cmp(big.NewInt(2)) == 0
	if halfway && n.Top > 1 { // with two codes in all, one must be left for something else
		below := floor(place).Uint64()
		n.Zero = &ZeroCodes{(below + 1) % (n.Top + 1), below}
	}
}

// setGrid reports whether the ends of the range get the lowest and the highest code.
func (n *Node) setGrid(low, high *big.Rat) bool {
	step := new(big.Rat).Sub(high, low)
	step.Quo(step, new(big.Rat).SetUint64(n.Top))
	first := new(big.Rat).Quo(low, step)
	g := Quantizer{
		Low: toFloat(low), High: toFloat(high),
		Scale: toFloat(new(big.Rat).Inv(step)), Offset: toFloat(new(big.Rat).Sub(big.NewRat(1, 2), first)),
		Origin: toFloat(low), Stride: toFloat(step), Divisor: 1,
	}
	divisor := new(big.Rat).SetInt(step.Denom())
	divisor.Mul(divisor, new(big.Rat).SetInt(new(big.Rat).Mul(low, divisor).Denom()))
	if d := toFloat(divisor); n.Size == 8 && d < 1<<52 && max(-g.Low, g.High)*d < 1<<52 {
		g.Origin, g.Stride, g.Divisor = toFloat(new(big.Rat).Mul(low, divisor)), toFloat(step.Mul(step, divisor)), d
	}
	least, most := pack.Value64(0, g.Origin, g.Stride, g.Divisor), pack.Value64(n.Top, g.Origin, g.Stride, g.Divisor)
	if n.Size == 4 {
		g.Origin, g.Low, g.High = toFloat(first), float64(float32(g.Low)), float64(float32(g.High))
		least, most = float64(pack.Value32(0, g.Origin, g.Stride)), float64(pack.Value32(n.Top, g.Origin, g.Stride))
	}
	g.Low, g.High = min(g.Low, least), max(g.High, most) // whatever is decoded must encode again
	n.Grid = g
	bottom, top := float64(g.Low*g.Scale)+g.Offset, float64(g.High*g.Scale)+g.Offset
	return math.Floor(bottom) == 0 && math.Floor(top) == float64(n.Top)
}

func (n *Node) circle(t tag) error {
	if !t.has("bits") {
		return typeError("angle needs bits, such as angle,bits=8")
	}
	bits, err := t.count("bits", 1, 20)
	if err != nil {
		return err
	}
	n.Kind, n.Period = Circle, 2*math.Pi
	n.setTop(ones(bits))
	if turn := t["angle"]; turn != "" {
		if !strings.Contains(turn, "..") {
			turn = "0.." + turn
		}
		low, high, err := tag{"angle": turn}.bounds("angle")
		if err != nil || low.Cmp(high) == 0 {
			return typeError("angle=%s must give one turn, such as 360 or -180..180", t["angle"])
		}
		n.Start, n.Period = toFloat(low), toFloat(new(big.Rat).Sub(high, low))
		if high.Sign() > 0 { // a turn does not hold its own end
			n.keepZero(low, high, n.Top+1)
		}
	}
	return t.only(n.Type, "angle", "bits")
}

func (n *Node) enum(t tag) error {
	n.Kind = Enum
	for text := range strings.SplitSeq(t["enum"], "|") {
		listed := n.Mem.New()
		value := listed.Reflect()
		if value.Kind() == reflect.String {
			value.SetString(strings.TrimSpace(text))
		} else {
			v := number(text)
			least, most := limits(n.Type.Bits(), n.Signed)
			if v == nil || !v.IsInt() || v.Num().Cmp(least) < 0 || v.Num().Cmp(most) > 0 || n.Fraction > 0 {
				return typeError("enum value %q is not a whole %v", text, n.Type)
			}
			value.Set(reflect.ValueOf(twosComplement(v.Num())).Convert(n.Type))
		}
		if n.CodeOf(listed) != noCode {
			return typeError("enum value %q is given twice", text)
		}
		n.Values = append(n.Values, listed)
	}
	n.setTop(uint64(len(n.Values) - 1))
	return t.only(n.Type, "enum")
}
