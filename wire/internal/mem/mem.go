// Package mem is, with the journal inside it, wire's only use of unsafe. It reaches variables by
// address, unexported fields included, and several times faster than reflect does.
//
// Its interface is safe. No address can be put in or computed: a [Var] comes from a Go pointer, a
// [Part] comes from reflect, and each call checks that the types agree, and panics if they do not.
package mem

import "encoding/binary"

// LittleEndian is whether this machine keeps numbers in the order that wire does.
var LittleEndian = binary.NativeEndian.Uint16([]byte{1, 0}) == 1
