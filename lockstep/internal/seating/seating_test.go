package seating

import (
	"math/rand/v2"
	"testing"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/stretchr/testify/require"
)

func newLog(seats int) *stream.Log {
	log := stream.NewLog(stream.NewLayout([]stream.Field{{Bits: 8}}, func([]byte) bool { return true }))
	log.Reset(protocol.Base{Inputs: make([][]byte, seats)})
	return log
}

func newResolver(seats int) *Resolver {
	return &Resolver{Table: NewTable(0, seats), Batches: newLog(protocol.MaxMembers), Log: newLog(seats)}
}

// frame resolves one frame, on which each gateway in turn has written a batch.
func (r *Resolver) frame(batches ...Batch) {
	for via := range batches {
		batches[via].Write(r.Batches, via, r.Table.Frame)
	}
	r.Resolve(r.Table.Frame + 1)
}

func guest(peer protocol.PeerID) protocol.Application {
	return protocol.Application{Peer: peer, Owner: protocol.Owner{Claim: protocol.Claim{byte(peer)}}, Players: [][]byte{{1}}}
}

func asks(op Op, a protocol.Application, turn int) Batch {
	return Batch{Requests: []Request{{Op: op, Guest: a, Turn: turn}}}
}

func says(peer protocol.PeerID, seat int, numbers ...uint16) (b Batch) {
	for _, n := range numbers {
		b.Actions = append(b.Actions, Action{Peer: peer, Number: n, Seat: seat, Kind: stream.Command, Data: []byte{byte(n)}})
	}
	return b
}

func commands(s *stream.Stream) (data []byte) {
	for i := range s.Len() {
		if a := s.At(i); a.Kind == stream.Command {
			data = append(data, a.Data...)
		}
	}
	return data
}

func TestAnActionAppliesOnceAndOnlyByItsGuestsGateway(t *testing.T) {
	r := newResolver(2)
	r.frame(asks(Attach, guest(7), 1), asks(Attach, guest(8), 1))
	r.frame(says(7, 0, 0, 0, 2, 1), says(7, 0, 2))
	r.frame(says(7, 1, 2), says(8, 0, 0))
	require.Equal(t, []byte{0, 1}, commands(&r.Log.Streams[0]))
	require.Empty(t, commands(&r.Log.Streams[1]))

	// It changes gateway, and the old one's late requests change nothing.
	r.frame(says(7, 0, 2), asks(Attach, guest(7), 2))
	r.frame(asks(Attach, guest(7), 1), says(7, 0, 2, 3))
	r.frame(asks(Suspend, guest(7), 1), says(7, 0, 4))
	r.frame(says(7, 0, 5))
	require.Equal(t, []byte{0, 1, 2, 3, 4}, commands(&r.Log.Streams[0]))
	require.True(t, r.Table.IsPlaying(7))
}

func TestASeatIsKeptForItsOwner(t *testing.T) {
	r := newResolver(1)
	r.frame(asks(Attach, guest(7), 1))
	r.frame(says(7, 0, 0, 1))
	r.Batches.Append(0, r.Table.Frame, stream.Seating, []byte{byte(protocol.Leave)})
	r.frame()
	require.False(t, r.Table.IsPlaying(7), "its gateway has gone")

	restarted := guest(7)
	restarted.Peer = 9
	r.frame(Batch{}, asks(Attach, guest(8), 1), asks(Attach, restarted, 1))
	require.Equal(t, []protocol.PeerID{9}, r.Table.Holders())
	require.Equal(t, 2, r.Table.Departure(7, 0).Applied)

	r.frame(Batch{Requests: []Request{{Op: Kick, Guest: restarted, Seats: protocol.Seat(0)}}}, asks(Attach, guest(8), 1))
	require.Equal(t, []protocol.PeerID{0}, r.Table.Holders(), "nobody joins on the frame of a leave")
	_, outcome := r.Table.Place(new(guest(7)), true)
	require.Equal(t, protocol.Banned, outcome)
}

func TestAnOwnerWhoseSeatHasGoneBackToItsEarlierSelfTakesNoOther(t *testing.T) {
	r := newResolver(2)
	r.frame(asks(Attach, guest(7), 1))
	r.frame(asks(Suspend, guest(7), 1))

	restarted := guest(7)
	restarted.Peer = 9
	forItsSeat := Batch{Requests: []Request{{Op: Attach, Guest: restarted, Turn: 1, Seats: protocol.Seat(0)}}}
	r.frame(asks(Attach, guest(7), 1), forItsSeat)
	require.True(t, r.Table.SeatsOf(9).IsEmpty())

	r.frame(asks(Suspend, guest(7), 1), forItsSeat)
	require.Equal(t, protocol.Seat(0), r.Table.SeatsOf(9))
}

// FuzzFollowers requires that a follower, from any table that it is sent, keeps the table that the members have.
func FuzzFollowers(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		const seats, frames = 20, 200
		rng := rand.New(rand.NewPCG(seed, 0))
		r, log := newResolver(seats), newLog(seats)
		table := NewTable(0, seats)
		for range frames {
			batches := make([]Batch, 3)
			for i := range batches {
				a := guest(protocol.PeerID(rng.IntN(9)))
				a.Claim[0] %= 7
				a.Incarnation = rng.IntN(1 + r.Table.Frame/20)
				a.Players = [][]byte{{1}, {2}, {}}[:rng.IntN(4)]
				h, held := r.Table.Holder(a.Peer)
				batches[i] = says(a.Peer, held.First()%seats, uint16(h.Applied), uint16(rng.IntN(3)))
				op := Op(rng.IntN(2) * rng.IntN(int(Order)+1))
				batches[i].Requests = []Request{{Op: op, Guest: a, Turn: rng.IntN(3), Seats: protocol.Seat(rng.IntN(2 * seats)), Data: []byte{byte(rng.IntN(4))}}}
				if op == Attach && rng.IntN(8) > 0 {
					batches[i].Requests[0].Seats = protocol.Seats{}
				}
			}
			r.frame(batches...)
			if rng.IntN(5) > 0 {
				continue
			}
			data, _ := stream.AppendFrames(nil, r.Log, log.Complete(), r.Table.Frame, stream.NoSum)
			_, ok := stream.ReadFrames(log, data)
			require.True(t, ok)
			table.Follow(log, log.Complete())
			require.Equal(t, r.Table.Encode(), table.Encode(), "seed %d", seed)
			require.Equal(t, r.Table.byPeer, table.byPeer)
			table = Decode(table.Encode(), seats)
		}
		require.NotEmpty(t, table.Departed)
	})
}
