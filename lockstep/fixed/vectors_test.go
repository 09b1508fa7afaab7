package fixed_test

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/instep-netcode/instep/lockstep/fixed"
)

// A change to any of these results would break every stored replay.
func TestPinnedVectors(t *testing.T) {
	assert.Equal(t, []fixed.Num{21845, -21845, 92681, 32766, 56757, 46340}, []fixed.Num{
		fixed.Ratio(1, 3), fixed.Ratio(-1, 3), fixed.Int(2).Sqrt(),
		fixed.Degrees(30).Sin(), fixed.Degrees(30).Cos(), fixed.Vec{X: 1, Y: 1}.Unit().X,
	})
	assert.Equal(t, fixed.Angle(9672), fixed.V(3, 4).Angle())

	var results []fixed.Num
	for i := range 1 << 16 {
		results = append(results, fixed.Angle(i).Sin())
	}
	for four := range sample {
		a, b, c, d := four[0], four[1], four[2], four[3]
		v, w := fixed.Vec{X: a, Y: b}, fixed.Vec{X: c, Y: d}
		resized, turned := v.WithLen(c), v.Rotate(fixed.Angle(d))
		results = append(results, a.Mul(b), a.Div(b), a.MulDiv(b, c), a.Sqrt(), a.Lerp(b, c), fixed.FromFloat(a.Float()),
			v.Dot(w), v.Cross(w), v.Len(), fixed.Num(v.Angle()), resized.X, resized.Y, turned.X, turned.Y)
	}
	digest := fnv.New64a()
	assert.NoError(t, binary.Write(digest, binary.LittleEndian, results))
	assert.Equal(t, "1e48b56ee9ccab70", fmt.Sprintf("%016x", digest.Sum64()))
}
