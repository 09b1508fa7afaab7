package recipes

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

// A party is a platform's lobby, on which each notice takes 20 ms.
type party[S any, G lockstep.Game[S, Keys]] struct {
	t       *testing.T
	inboxes [8]chan Notice
	matches []*netcode.Match[S, Keys]
	onTick  func(*netcode.Match[S, Keys])
}

func newParty[S any, G lockstep.Game[S, Keys]](t *testing.T, players int, opts netcode.Options) *party[S, G] {
	p := &party[S, G]{t: t, onTick: func(*netcode.Match[S, Keys]) {}}
	for i := range p.inboxes {
		p.inboxes[i] = make(chan Notice, 4096)
	}
	opts.Messages, opts.Players = messages, players
	for i := range players {
		self := member{lockstep.PeerID(i + 1), p.inboxes[:]}
		match, err := netcode.Over[S, Keys, G](t.Context(), PlatformTransport{self}, new(S), opts)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, match.Close()) })
		for other := range self.id - 1 {
			self.post(other+1, Notice{Member: self.id, Here: true})
			self.post(self.id, Notice{Member: other + 1, Here: true})
		}
		p.matches = append(p.matches, match)
	}
	p.play(time.Second, Keys{})
	return p
}

func (p *party[S, G]) play(d time.Duration, keys Keys) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(time.Second / 60) {
		for _, match := range p.matches {
			_, err := match.Update(keys)
			require.NoError(p.t, err)
			p.onTick(match)
		}
	}
}

func (p *party[S, G]) state(player int) S {
	_, state, _ := p.matches[player].View()
	return *state
}

type member struct {
	id      lockstep.PeerID
	inboxes []chan Notice
}

func (m member) Self() (lockstep.PeerID, bool) { return m.id, m.id == 1 }

func (m member) SendUnreliable(to lockstep.PeerID, data []byte) {
	m.post(to, Notice{Member: m.id, Data: slices.Clone(data)})
}

func (m member) post(to lockstep.PeerID, notice Notice) {
	time.AfterFunc(20*time.Millisecond, func() {
		select {
		case m.inboxes[to] <- notice:
		default:
		}
	})
}

func (m member) Next(ctx context.Context) (Notice, error) {
	select {
	case notice := <-m.inboxes[m.id]:
		return notice, nil
	case <-ctx.Done():
		return Notice{}, ctx.Err()
	}
}
