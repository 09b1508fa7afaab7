package pack_test

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire/pack"
)

// shiftedUp returns p moved up by some bits, above a carry, in one more byte.
func shiftedUp(p []byte, by uint, carry uint64) []byte {
	digits := slices.Clone(p)
	slices.Reverse(digits)
	number := new(big.Int).SetBytes(digits)
	digits = number.Lsh(number, by).Add(number, new(big.Int).SetUint64(carry)).FillBytes(make([]byte, len(p)+1))
	slices.Reverse(digits)
	return digits
}

func TestBytesOfEveryLengthAtEveryOffset(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for n := range 130 {
		for by := range uint(8) {
			p, carry := make([]byte, n), random.Uint64()&(1<<by-1)
			_, _ = random.Read(p)
			want := shiftedUp(p, by, carry)
			for _, room := range []int{0, n, n + 8} {
				buf := bytes.Repeat([]byte{0xaa}, 1+n+8)
				out, over := pack.AppendBytes(buf[:1:1+room], carry, by, p)
				require.Equal(t, want[:n], out[1:], "%d bytes at bit %d", n, by)
				require.Equal(t, uint64(want[n]), over)
				require.Equal(t, bytes.Repeat([]byte{0xaa}, 8), buf[1+n:], "wrote past its bytes")
			}

			want[n] |= 0xff << by // the next field
			src, got := slices.Clip(want[:n+int(by+7)/8]), make([]byte, n)
			pack.Bytes(got, src, by)
			require.Equal(t, p, got)
			require.Equal(t, string(p), new(pack.Strings).Text(string(p), src, by, n))
			for i := range got {
				got[i] ^= 0x80
				require.Equal(t, string(p), new(pack.Strings).Text(string(got), src, by, n), "byte %d of %d has changed", i, n)
				got[i] ^= 0x80
			}
		}
	}
}

func TestVarintsAtEveryOffset(t *testing.T) {
	for by := range uint(8) {
		for shift := range 65 {
			v := uint64(1)<<shift - 1
			out, over := pack.AppendVarint(nil, 0, by, v)
			data := pack.Flush(out, over, by)
			require.Equal(t, shiftedUp(binary.AppendUvarint(nil, v), by, 0)[:len(data)], data)
			got, next := pack.Varint(data, 0, by)
			require.Equal(t, v, got)
			require.Equal(t, len(out), next)
			_, next = pack.Varint(data[:len(data)-1], 0, by)
			require.Equal(t, -1, next, "cut short")
		}
		for _, bad := range [][]byte{{0x81, 0}, append(bytes.Repeat([]byte{0xff}, 9), 2)} {
			_, next := pack.Varint(shiftedUp(bad, by, 0), 0, by)
			require.Equal(t, -1, next, "%x", bad)
		}
	}
}
