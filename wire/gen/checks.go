package gen

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/instep-netcode/instep/wire/internal/schema"
)

// A range check costs as much as packing the field, so the direct form checks several at once.

// isSmallByte reports whether n is a byte that is its own code, and is never above 127.
func isSmallByte(n *schema.Node) bool {
	return n.Kind == schema.Int && n.Type.Kind() == reflect.Uint8 && n.Min == 0 && n.Step == 1 && n.Base == nil &&
		n.Bits > 0 && n.Bits < 8
}

// joinSmallBytes replaces each 8 or 4 small bytes in a row by one item that checks nothing.
// It returns the conditions on which to refuse them. Tested after a store, each compiles to
// a single load; before it, the compiler would reuse the loads of the separate bytes.
func (fn *function) joinSmallBytes(run []item) (joined []item, refusals []string) {
	for len(run) > 0 {
		count := 8
		for count >= 4 && (len(run) < count || slices.ContainsFunc(run[:count], func(it item) bool { return it.smallByte == "" })) {
			count /= 2
		}
		if count < 4 {
			joined, run = append(joined, run[0]), run[1:]
			continue
		}
		var lanes []string
		var tops uint64
		for i, it := range run[:count] {
			lanes, tops = append(lanes, shifted(it.smallByte, "<<", 8*i)), tops|it.top<<(8*i)
		}
		refusals = append(refusals, fmt.Sprintf("%s.AnyByteAbove(%#x,\n%s)", fn.use("pack"), tops, strings.Join(lanes, "|")))

		// Nested from the right, most steps are one instruction that shifts and adds.
		code := run[count-1].smallByte
		for _, it := range slices.Backward(run[:count-1]) {
			code = fmt.Sprintf("%s + %s<<%d", it.smallByte, operand(code), it.bits)
		}
		joined, run = append(joined, item{bits: bitsOf(run[:count]), prepare: func() string { return code }}), run[count:]
	}
	return joined, refusals
}

// checkTogether checks the ranges of the fields that lie in word between two bits, all at once.
func (fn *function) checkTogether(run []item, bit, end int) {
	var checked []*item
	var slack, ends uint64
	for i := range run {
		it := &run[i]
		if bit+it.bits > min(end, 63) {
			break
		}
		if it.acceptValid != nil && it.top < 1<<it.bits-1 {
			checked = append(checked, it)
			slack |= (1<<it.bits - 1 - it.top) << bit
			ends |= 1 << (bit + it.bits)
		}
		bit += it.bits
	}
	if len(checked) < 3 { // one by one is as quick
		return
	}
	fn.refuseIf("%s.AnyAboveTop(word, %#x, %#x)", fn.use("pack"), slack, ends)
	for _, it := range checked {
		it.accept = it.acceptValid
	}
}
