package lockstep_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/internal/guestlink"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/stretchr/testify/require"
)

// An audience is a game that counts what should never happen to its first three seats, whose players hold 7.
type audience struct {
	Wronged int
	Bytes   int // of the commands from any other seat
}

func (a *audience) Step(f *lockstep.Frame[stick]) {
	for seat, in := range f.Inputs()[:3] {
		if f.Number() > 20 && (in != stick{X: 7} || f.Presence(seat) != lockstep.Playing) {
			a.Wronged++
		}
	}
	for _, command := range f.Commands() {
		if command.Seat < 3 {
			a.Wronged++
		}
		a.Bytes += len(command.Message.(note).Text)
	}
}

// A liar is a guest with a seat, which invents its frames, numbers, acknowledgements and control messages.
type liar struct {
	stranger
	up       guestlink.Up // the last honest one
	received guestlink.Near
	seat     int
}

func (l *liar) nextUp() []byte {
	rng := l.rng
	near := func(honest guestlink.Near) guestlink.Near {
		return honest + []guestlink.Near{0, 0, 0, 0, guestlink.Near(rng.IntN(9) - 4), guestlink.Near(rng.Uint32())}[rng.IntN(6)]
	}
	up := guestlink.Up{
		Turn: l.up.Turn, Sequence: guestlink.Low(rng.Int()), Hidden: rng.IntN(2) == 0, Unfit: true, Missing: rng.IntN(2) == 0,
		Holds: near(l.up.Frame), First: near(l.received), Frame: near(l.up.Frame),
	}
	for range rng.IntN(3) {
		a := stream.Seated{Seat: l.seat, Action: stream.Action{Kind: stream.Kind(rng.IntN(4))}}
		// An action that cannot apply blocks the liar's own later ones, so most can.
		if rng.IntN(400) == 0 {
			a.Seat = rng.IntN(4)
		}
		switch a.Kind {
		case stream.Input:
			a.Data = []byte{byte(rng.IntN(128)), 0}
		case stream.Signal:
			a.Data = []byte{byte(rng.IntN(9)), byte(rng.IntN(4)), byte(rng.IntN(2))}[:rng.IntN(4)]
		default:
			a.Data, _ = notes.Append(nil, note{string(make([]byte, rng.IntN(500)))})
		}
		up.Actions = append(up.Actions, a)
	}
	return up.Append(nil)
}

// FuzzGuests requires that a guest can change only its own seats' actions, and only at its rate.
func FuzzGuests(f *testing.F) {
	for seed := range uint64(16) {
		if seed < 2 || !testing.Short() {
			f.Add(seed)
		}
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		const seconds, frameRate = 10, 20
		r := locksteptest.NewRoom[audience, stick](netsim.Conditions{Base: 20 * time.Millisecond}, seed)
		add := func(cfg lockstep.Config) *locksteptest.Peer[audience, stick] {
			cfg.FrameRate, cfg.Messages, cfg.Players, cfg.Seats, cfg.Closed = frameRate, notes, 4, 17, true
			p, err := r.Add(&audience{}, cfg)
			require.NoError(t, err)
			p.Inputs[0].X = 7
			r.Run(time.Second)
			return p
		}
		if seed%2 == 0 {
			add(lockstep.Config{Create: true, Dedicated: true})
		}
		for range 3 {
			add(lockstep.Config{Create: len(r.Peers) == 0})
		}
		honest := slices.Clone(r.Peers)

		l := liar{stranger: stranger{rng: rand.New(rand.NewPCG(seed, 2)), heard: []uint64{0}}, seat: 3}
		self := lockstep.PeerID(len(honest) + 1)
		known := map[string]any{"Peer": self}
		overhear := func(from, to lockstep.PeerID, data []byte) {
			var down guestlink.Down
			switch {
			case from != self && to != self:
			case data[0] == guestlink.KindUp:
				l.up.Read(data)
			case data[0] == guestlink.KindDown && down.Read(data):
				l.up.Frame = down.End
				if down.HasReceived {
					l.received = down.Received
				}
			default:
				letter, _ := l.post.Open(from, data)
				l.overhear(reflect.ValueOf(letter.Message))
				if request, ok := letter.Message.(protocol.SeatRequest); ok && from == self {
					known["Match"], known["Claim"], known["Proof"] = request.Match, request.Application.Claim, request.Proof
					known["Players"] = request.Application.Players
				}
			}
		}
		r.Filter = func(from, to *locksteptest.Peer[audience, stick], data []byte) bool {
			overhear(from.Config.Self, to.Config.Self, data)
			return true
		}
		mask := add(lockstep.Config{})
		r.Run(2 * time.Second)
		gateway := r.Peers[mask.Status().Feeder-1]
		mask.Freeze()

		// In some runs it keeps to its datagrams, since its control messages soon cost it its seat.
		talks := seed%4 >= 2
		before, stalls := honest[0].Status(), honest[len(honest)-1].Stats().Stalls
		for range seconds * 200 {
			gateway.Receive(self, l.nextUp(), gateway.Now())
			victim := honest[l.rng.IntN(len(honest))]
			if message := reflect.New(reflect.TypeOf(everyMessage[l.rng.IntN(len(everyMessage))])); talks {
				l.invent(message.Elem(), known)
				l.post.Send(victim.Config.Self, message.Interface())
			}
			for _, d := range l.post.Drain() {
				victim.Receive(self, d.Data, victim.Now())
			}
			// A frozen peer's packets are not filtered, so the gateway's are read here.
			gateway.Poll(gateway.Now())
			for _, d := range gateway.Outgoing() {
				overhear(gateway.Config.Self, d.To, d.Data)
				if other := r.Peers[d.To-1]; other != mask {
					other.Receive(gateway.Config.Self, d.Data, other.Now())
				}
			}
			r.Run(5 * time.Millisecond)
		}
		for _, p := range honest {
			after := p.Status()
			_, state := p.Confirmed()
			require.NoError(t, p.Err)
			require.Equal(t, []any{before.Match, 1, lockstep.Running}, []any{after.Match, after.Round, after.Phase})
			require.InDelta(t, before.Frame+seconds*frameRate, after.Frame, 5)
			require.Zero(t, p.Stats().Desyncs)
			require.Zero(t, state.Wronged)
			require.LessOrEqual(t, state.Bytes, seconds*protocol.GuestRate+2*protocol.GuestBurst+protocol.MaxAction)
			if seed < 2 {
				require.Positive(t, state.Bytes, "the liar's own commands do arrive")
			}
		}
		require.Equal(t, stalls, honest[len(honest)-1].Stats().Stalls)
	})
}
