package lockstep_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/wire"
	"github.com/stretchr/testify/require"
)

// A stranger is a peer with no seat. It hears what the members tell it, and sends them well-formed
// messages whose fields are either random or copied from what it has heard.
type stranger struct {
	rng   *rand.Rand
	post  protocol.Post
	heard []uint64 // every number that it has been sent, or could guess
	claim protocol.Claim
	proof *protocol.Proof
}

func (s *stranger) overhear(v reflect.Value) {
	switch {
	case v.CanUint():
		s.heard = append(s.heard, v.Uint())
	case v.CanInt():
		s.heard = append(s.heard, uint64(v.Int()))
	case v.Kind() == reflect.Pointer:
		s.overhear(v.Elem())
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			s.overhear(v.Field(i))
		}
	}
}

func (s *stranger) number() uint64 {
	recent := s.heard[max(0, len(s.heard)-40):]
	return []uint64{0, 1, s.rng.Uint64N(6), s.rng.Uint64N(6), s.rng.Uint64N(1000), recent[s.rng.IntN(len(recent))]}[s.rng.IntN(6)]
}

// invent fills a value. Fields that a member checks first usually get what it expects.
func (s *stranger) invent(v reflect.Value, known map[string]any) {
	switch {
	case v.Kind() == reflect.Bool:
		v.SetBool(s.rng.IntN(2) == 0)
	case v.CanUint():
		v.SetUint(s.number())
	case v.CanInt():
		v.SetInt(int64(s.number() % (1 << 20)))
	case v.Kind() == reflect.Pointer && s.rng.IntN(4) > 0:
		v.Set(reflect.New(v.Type().Elem()))
		s.invent(v.Elem(), known)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2).Slice(0, s.rng.IntN(3)))
		for i := range v.Len() {
			s.invent(v.Index(i), known)
		}
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			likely := reflect.ValueOf(known[field.Name])
			if likely.IsValid() && likely.Type() == field.Type && s.rng.IntN(8) > 0 {
				value.Set(likely)
			} else {
				s.invent(value, known)
			}
		}
	}
}

var everyMessage = []wire.Message{
	protocol.Hello{}, protocol.Answer{}, protocol.Subscription{}, protocol.Piece{}, protocol.Receipt{}, protocol.Dismissal{},
	protocol.JoinRequest{}, protocol.JoinReply{}, protocol.Welcome{}, protocol.Ballot{}, protocol.Ballot{}, protocol.DesyncReport{},
	protocol.Relay{}, protocol.Fragment{}, protocol.Retain{}, protocol.Resize{}, protocol.SeatRequest{}, protocol.Promotion{},
	protocol.Attendance{},
}

// FuzzStrangers requires that a full match plays on exactly as if a stranger had said nothing.
func FuzzStrangers(f *testing.F) {
	for seed := range uint64(30) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		r := locksteptest.NewRoom[counter, stick](netsim.Conditions{Base: 20 * time.Millisecond}, seed)
		players := 1 + int(seed%3)
		add := func(cfg lockstep.Config) *peer {
			cfg.FrameRate = 20
			if seed%5 == 4 {
				cfg.Seats = 17
				cfg.Closed = true
			}
			p, err := r.Add(&counter{}, cfg)
			require.NoError(t, err)
			return p
		}
		for i := range players {
			add(lockstep.Config{Players: players, Create: i == 0})
		}
		members := slices.Clone(r.Peers)
		r.BeforeUpdate = func(p *peer) { p.Inputs[0].X = int8(p.Frame() / 3 % 100) }
		r.Run(2 * time.Second)

		// The stranger takes the place of a real spectator, and so begins with a feed and the right identity.
		mask := add(lockstep.Config{Spectate: true})
		self := mask.Config.Self
		s := stranger{rng: rand.New(rand.NewPCG(seed, 1)), heard: []uint64{0}}
		known := map[string]any{"Peer": self}
		r.Filter = func(from, to *peer, data []byte) bool {
			if from != mask && to != mask {
				return true
			}
			letter, _ := s.post.Open(from.Config.Self, data)
			s.overhear(reflect.ValueOf(letter.Message))
			switch m := letter.Message.(type) {
			case protocol.Hello:
				known["Identity"] = m.Identity
				known["SentAt"] = m.SentAt
			case protocol.Answer:
				if m.Side != nil && s.proof == nil {
					key := protocol.NewKey([16]byte{9}, m.Side.Salt)
					s.claim, s.proof = key.Claim(), key.Prove(self)
					known["Claim"], known["Proof"], known["Invites"], known["Salt"] = s.claim, s.proof, m.Side.Match, m.Side.Salt
					known["Match"], known["Epoch"] = m.Side.Match, m.Side.Epoch
				}
			case protocol.Piece:
				known["FeedID"] = m.FeedID
			}
			return true
		}
		r.Run(time.Duration(seed%4) * 200 * time.Millisecond)
		mask.Freeze()
		r.Run(100 * time.Millisecond)

		before, replies := members[0].Status(), 0
		stalls := members[0].Stats().Stalls
		for range 2000 {
			message := reflect.New(reflect.TypeOf(everyMessage[s.rng.IntN(len(everyMessage))]))
			s.invent(message.Elem(), known)
			victim := members[s.rng.IntN(players)]
			s.post.Send(victim.Config.Self, message.Interface())
			for _, d := range s.post.Drain() {
				victim.Receive(self, d.Data, victim.Now())
			}
			// A frozen peer's packets are not filtered, so the replies are read here.
			for _, d := range victim.Outgoing() {
				if other := r.Peers[d.To-1]; other != mask {
					other.Receive(victim.Config.Self, d.Data, other.Now())
					continue
				}
				r.Filter(victim, mask, d.Data)
				replies++
			}
			r.Run(5 * time.Millisecond)
		}
		require.Positive(t, replies)
		for _, p := range members {
			after := p.Status()
			require.NoError(t, p.Err)
			require.Equal(t, []any{before.Match, before.Epoch, lockstep.Running}, []any{after.Match, after.Epoch, after.Phase})
			require.InDelta(t, before.Frame+200, after.Frame, 2)
			require.Zero(t, p.Stats().Desyncs)
		}
		require.Equal(t, stalls, members[0].Stats().Stalls)
	})
}
