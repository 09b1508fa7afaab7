package wire_test

import (
	"io"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire"
)

func seeded(t *testing.T, seed uint64) *rand.Rand {
	t.Logf("seed %d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

func readerOf(data []byte) *wire.Reader {
	var r wire.Reader
	r.Reset(data)
	return &r
}

func TestReaderGivesBackWhatWasWritten(t *testing.T) {
	random := seeded(t, 1)
	for range 1500 {
		var w wire.Writer
		w.Reset([]byte("head"))
		var checks []func(r *wire.Reader)
		for range random.IntN(12) {
			v, bits := random.Uint64()>>random.IntN(65), random.IntN(65)
			if random.IntN(10) == 0 {
				v = math.MaxUint64
			}
			data := make([]byte, random.IntN(1<<random.IntN(8)))
			for i := range data {
				data[i] = byte(random.Uint32())
			}
			switch random.IntN(6) {
			case 0:
				w.Uint(v, bits)
				checks = append(checks, func(r *wire.Reader) { require.Equal(t, v&(1<<bits-1), r.Uint(bits)) })
			case 1:
				w.Golomb(v, bits%64)
				checks = append(checks, func(r *wire.Reader) { require.Equal(t, v, r.Golomb(bits%64)) })
			case 2:
				w.Varint(v)
				checks = append(checks, func(r *wire.Reader) { require.Equal(t, v, r.Varint()) })
			case 3:
				w.Raw(data)
				checks = append(checks, func(r *wire.Reader) {
					got := make([]byte, len(data))
					r.Raw(got)
					require.Equal(t, data, got)
				})
			case 4:
				w.Text(string(data))
				checks = append(checks, func(r *wire.Reader) { require.Equal(t, string(data), r.Text(uint64(len(data)))) })
			case 5:
				for i := range data {
					data[i] &= 0x7f
				}
				require.True(t, w.ASCII(string(data)))
				checks = append(checks, func(r *wire.Reader) { require.Equal(t, string(data), r.ASCII(uint64(len(data)))) })
			}
			if saved := w; random.IntN(3) == 0 { // try something, and back out
				w.Raw(data)
				w.Uint(math.MaxUint64, bits)
				w.Bytes()
				w = saved
			}
		}
		require.Len(t, w.Bytes(), 4+(w.Len()+7)/8)
		require.Equal(t, "head", string(w.Bytes()[:4]))
		r := readerOf(w.Bytes()[4:])
		for _, check := range checks {
			check(r)
		}
		require.Equal(t, -w.Len()&7, r.Remaining())
		require.NoError(t, r.Finish())
	}
}

func TestReadsPastTheEndGiveZeroAndStick(t *testing.T) {
	r := readerOf([]byte{0xff, 0xff})
	assert.Equal(t, uint64(0x7ff), r.Uint(11))
	assert.Zero(t, r.Uint(6))
	assert.False(t, r.Bool(), "though five bits were left")
	assert.Zero(t, r.Golomb(2))
	assert.Zero(t, r.Varint())
	got := []byte{1}
	r.Raw(got)
	assert.Equal(t, []byte{0}, got)
	assert.Zero(t, r.Remaining())
	assert.ErrorIs(t, r.Err(), wire.ErrData)
	assert.ErrorIs(t, r.Err(), io.ErrUnexpectedEOF)
}

func TestWritingTouchesNothingPastItsBytes(t *testing.T) {
	for bits := range 65 {
		buf := []byte("0123456789abcdef")
		var w wire.Writer
		w.Reset(buf[:0])
		w.Uint(0, bits)
		n := len(w.Bytes())
		assert.Equal(t, "0123456789abcdef"[n:], string(buf[n:]))
	}
}

func TestBitsDoNotAllocate(t *testing.T) {
	buf := make([]byte, 0, 64)
	assert.Zero(t, testing.AllocsPerRun(allocRuns, func() {
		var w wire.Writer
		var r wire.Reader
		var raw [20]byte
		w.Reset(buf)
		w.Golomb(99, 1)
		w.Raw(raw[:])
		r.Reset(w.Bytes())
		r.Golomb(1)
		r.Raw(raw[:])
		if r.Bool(); r.Uint(64) != 0 || r.Err() == nil {
			t.Fatal("read past the end")
		}
	}))
}

// FuzzNumbers checks that a number has only one form: whatever is read is written back alike.
func FuzzNumbers(f *testing.F) {
	f.Add([]byte{0x80, 0x00}, uint8(0))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x02}, uint8(0))
	f.Add([]byte{0, 0, 0, 0, 0, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0}, uint8(0))
	f.Add([]byte{0, 0, 0, 0, 1, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255}, uint8(40))
	f.Fuzz(func(t *testing.T, data []byte, order uint8) {
		k := int(order % 64)
		for _, copyNumber := range []func(*wire.Writer, *wire.Reader){
			func(w *wire.Writer, r *wire.Reader) { w.Varint(r.Varint()) },
			func(w *wire.Writer, r *wire.Reader) { w.Golomb(r.Golomb(k), k) },
		} {
			var w wire.Writer
			r := readerOf(data)
			if copyNumber(&w, r); r.Err() == nil {
				for r.Remaining() > 0 {
					w.Bool(r.Bool())
				}
				require.Equal(t, data, w.Bytes())
			}
		}
	})
}

// The race detector makes sync.Pool drop a quarter of its items at random, so a few runs could average a whole allocation.
const allocRuns = 500
