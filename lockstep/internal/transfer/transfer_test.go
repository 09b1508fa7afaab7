package transfer

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"
)

// A wireEnd collects what one end sends, as a network would: encoded, and decoded again.
type wireEnd struct{ protocol.Post }

func (w *wireEnd) take() (messages []wire.Message) {
	for _, d := range w.Drain() {
		letter, _ := w.Open(9, d.Data)
		messages = append(messages, letter.Message)
	}
	return messages
}

type fixedSnapshot struct {
	data []byte
	err  error
}

func (fixedSnapshot) SnapshotFrame(int) int          { return 0 }
func (s fixedSnapshot) Snapshot(int) ([]byte, error) { return s.data, s.err }

type collector struct {
	log      *stream.Log
	snapshot []byte
}

func newLog() *stream.Log {
	log := stream.NewLog(stream.NewLayout(nil, func([]byte) bool { return true }))
	log.Reset(protocol.Base{Inputs: make([][]byte, 2)})
	return log
}

func (c *collector) Restart(base protocol.Base) { c.log.Reset(base) }
func (c *collector) Resume(int) error           { return nil }

func (c *collector) Receive(data []byte) error {
	c.snapshot = data
	return nil
}

func (*collector) SetTable([]byte) error { return ErrMalformed }

func (c *collector) Frames(_ int, data []byte, _ int) error {
	if _, ok := stream.ReadFrames(c.log, data); !ok {
		return ErrMalformed
	}
	return nil
}

func newSource(frames int) *Source {
	return &Source{Log: newLog(), Confirmed: frames, Final: frames, Sum: stream.NoSum, Roster: &protocol.Roster{Members: []protocol.Member{{Peer: 1}}}}
}

func TestAFeedArrivesWholeOverALinkThatLosesRepeatsAndReorders(t *testing.T) {
	const frames, feeder, reader = 10_000, 1, 2
	for seed := range uint64(12) {
		rng := rand.New(rand.NewPCG(seed, 0))
		data, source := make([]byte, 1+rng.IntN(100_000)), newSource(frames)
		// Half of it compresses.
		for i := range len(data) / 2 {
			data[i] = byte(rng.Uint32())
		}
		for frame := 0; frame < frames; frame += 1 + rng.IntN(9) {
			source.Log.Append(frame%2, frame, stream.Input, make([]byte, rng.IntN(30)))
		}
		up, down := wireEnd{protocol.Post{Self: feeder}}, wireEnd{protocol.Post{Self: reader}}
		uploads, download, got := NewUploads(&up), NewDownload(&down), collector{log: newLog()}
		download.Open(feeder, protocol.Subscription{RTT: 50}, 0)

		var flying []wire.Message
		for now := time.Duration(0); got.snapshot == nil || got.log.Complete() < frames; now += 10 * time.Millisecond {
			require.Less(t, now, 5*time.Minute, "seed %d", seed)
			uploads.Serve(fixedSnapshot{data: data}, source, now)
			uploads.Pump(source, now)
			// The feed is opened again whenever either end gives up, and sometimes for no reason.
			if !download.Tick(now) || rng.IntN(1000) == 0 {
				download.Open(feeder, protocol.Subscription{RTT: 50}, now)
				got.snapshot = nil
			}
			flying = slices.DeleteFunc(slices.Concat(flying, up.take(), down.take()), func(m wire.Message) bool {
				if rng.IntN(2) == 0 {
					return rng.IntN(10) == 0
				}
				switch m := m.(type) {
				case protocol.Subscription:
					uploads.Subscribe(reader, &m, source, true, now)
				case protocol.Receipt:
					require.NotEqual(t, protocol.Malformed, uploads.Acknowledge(reader, &m, now), "seed %d", seed)
				case protocol.Piece:
					_, err := download.Take(feeder, &m, &got, now)
					require.NoError(t, err, "seed %d", seed)
				}
				return rng.IntN(10) > 0
			})
		}
		require.Equal(t, data, got.snapshot, "seed %d", seed)
		require.Equal(t, source.Log.Digest(frames), got.log.Digest(frames), "seed %d", seed)
	}
}

func TestASnapshotThatCannotBeMadeIsNamedAtBothEnds(t *testing.T) {
	var up wireEnd
	uploads, source, cause := NewUploads(&up), newSource(0), errors.New("the ROM is gone")
	uploads.Subscribe(2, &protocol.Subscription{Request: 1}, source, true, 0)
	failures := uploads.Serve(fixedSnapshot{err: cause}, source, 0)
	require.ErrorIs(t, failures[0].Err, protocol.ErrNoSnapshot)
	require.ErrorIs(t, failures[0].Err, cause)
	require.Equal(t, []wire.Message{protocol.Dismissal{Request: 1, ByFeeder: true, Reason: protocol.NoSnapshot, Text: cause.Error()}}, up.take())
}

func TestSilenceMakesAFeederSendLess(t *testing.T) {
	var up wireEnd
	uploads, source, data := NewUploads(&up), newSource(0), make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	uploads.Subscribe(2, &protocol.Subscription{Request: 1, RTT: 50}, source, true, 0)
	uploads.Serve(fixedSnapshot{data: data}, source, 0)
	sent := 0
	for now := time.Duration(0); now < 10*time.Second; now += time.Millisecond {
		uploads.Pump(source, now)
		for _, d := range up.Drain() {
			sent += len(d.Data)
		}
	}
	require.Less(t, sent, 12<<10)
	require.False(t, uploads.Feeds(2))
}

// FuzzLanes gives a reader any bytes at all, on both lanes.
func FuzzLanes(f *testing.F) {
	snapshot := []byte("a small state")
	first, err := wire.Marshal(&start{Base: newLog().Base(0), Size: uint32(len(snapshot)), Hash: xxh3.Hash(snapshot)})
	require.NoError(f, err)
	frames, _ := stream.AppendFrames([]byte{0}, newLog(), 0, 10, stream.NoSum)
	f.Add(appendRecord(appendRecord(nil, recordStart, first), recordFrames, frames), appendPart(nil, snapshot))
	f.Add(appendRecord(nil, recordStart, first), appendPart(nil, make([]byte, partSize)))

	f.Fuzz(func(t *testing.T, log, parts []byte) {
		download, got := NewDownload(new(wireEnd)), collector{log: newLog()}
		download.Open(1, protocol.Subscription{}, 0)
		for lane, data := range [][]byte{log, parts} {
			piece := protocol.Piece{FeedID: protocol.FeedID{Request: 1, Grant: 1}, Lane: protocol.Lane(lane), Data: data}
			if _, err := download.Take(1, &piece, &got, 0); err != nil {
				require.ErrorIs(t, err, ErrMalformed)
				return
			}
		}
		require.Equal(t, download.IsWhole(), got.snapshot != nil)
	})
}
