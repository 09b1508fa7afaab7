package wire_test

import (
	"bytes"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire"
)

// A sharer points into its surroundings in each way that a program may.
type sharer struct {
	Gun     *Gun
	Shape   Shape
	Gold    big.Int
	Share   big.Rat
	Log     bytes.Buffer
	At      time.Time
	Names   map[string]string
	Window  []int16 `wire:"range=-500..500"`
	Blob    []byte
	A, B    *int16
	Private *int16 `wire:"-"`
}

// surroundings is memory that a sharer refers to and does not own.
type surroundings struct {
	square Shape
	gold   *big.Int
	share  *big.Rat
	text   []byte
	zone   *time.Location
	cells  []int16
	bytes  []byte
	hidden int16
}

const margin, window = 3, 12

func newSurroundings(random *rand.Rand) *surroundings {
	s := &surroundings{
		square: Square{uint8(random.IntN(16))}, gold: randomBig(random), share: new(big.Rat).SetFrac(randomBig(random), big.NewInt(7)),
		text: fmt.Append(nil, random.Int64()), zone: time.FixedZone("", 3600*random.IntN(12)), hidden: int16(random.Uint32()),
	}
	for range 2*margin + window {
		s.cells, s.bytes = append(s.cells, int16(random.IntN(1001)-500)), append(s.bytes, byte(random.Uint32()))
	}
	return s
}

// outside describes all that lies beyond a sharer's own storage.
func (s *surroundings) outside() string {
	return fmt.Sprint(*pistol, *rifle, s.square, s.gold, s.share, string(s.text), time.Unix(0, 0).In(s.zone), s.hidden,
		s.cells[:margin], s.cells[margin+window:], string(s.bytes[:margin]), string(s.bytes[margin+window:]))
}

func (s *surroundings) sharer(random *rand.Rand) *sharer {
	v := &sharer{
		Gun: []*Gun{nil, pistol, rifle}[random.IntN(3)], Shape: s.square, Gold: *s.gold, Share: *s.share, Log: *bytes.NewBuffer(s.text),
		At: time.Unix(random.Int64N(1e9), 0).In(s.zone), Names: map[string]string{string(s.text): s.gold.String()},
		Window: s.cells[margin : margin+random.IntN(window+1) : margin+window],
		Blob:   s.bytes[margin : margin+random.IntN(window+1) : margin+window],
		A:      new(int16(random.Uint32())), Private: &s.hidden,
	}
	if random.IntN(2) == 0 {
		v.Window, v.Blob = slices.Repeat(v.Window, 3), slices.Repeat(v.Blob, 3)
	}
	return v
}

func TestTheCodecChangesNothingOutsideTheValue(t *testing.T) {
	random := seeded(t, 6)
	for range 300 {
		here, there := newSurroundings(random), newSurroundings(random)
		sent, received := here.sharer(random), there.sharer(random)
		sent.B = sent.A
		before := here.outside() + there.outside()
		want := marshal(t, sent)

		damaged := slices.Clone(want)
		damaged[random.IntN(len(damaged))] ^= 1 << random.IntN(8)
		if err := wire.Unmarshal(damaged, there.sharer(random)); err != nil {
			require.ErrorIs(t, err, wire.ErrData)
		}
		data := slices.Clone(want)
		require.NoError(t, wire.Unmarshal(data, received))
		clear(data)

		require.Equal(t, before, here.outside()+there.outside())
		require.Equal(t, want, marshal(t, sent), "encoding leaves the value alone")
		require.Equal(t, want, marshal(t, received), "and decoding keeps nothing of the data")
		require.Same(t, &there.hidden, received.Private)
		require.NotSame(t, received.A, received.B, "an alias arrives as a copy")
	}
}

func TestAppendTouchesNothingPastItsBytes(t *testing.T) {
	for _, v := range []any{sink(), (*FastSink)(sink()), &FastBase{3}} {
		want := marshal(t, v)
		buf := bytes.Repeat([]byte{0xaa}, len(want)+16)
		got, err := wire.Append(buf[:0:len(want)], v)
		require.NoError(t, err)
		require.Same(t, &buf[0], &got[0], "it had room")
		_, err = wire.Append(buf[:0], v)
		require.NoError(t, err)
		require.Equal(t, append(want, bytes.Repeat([]byte{0xaa}, 16)...), buf)
	}
}
