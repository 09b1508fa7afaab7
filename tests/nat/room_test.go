package nat

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/instep-netcode/instep/tests/process/programs"
)

func TestRooms(t *testing.T) {
	signal, player := programs.Build(t, "signaling/cmd/instep-signal"), programs.Build(t, "tests/nat/player")
	scenes := map[string]func(*testing.T){}

	// A spectator could learn an address from a signal, from a packet, or from
	// TURN, which tells it the source of whatever reaches its allocation.
	for path, kind := range map[string]nat{"turn": easy, "server": blocked} {
		scenes["a spectator learns no player's address/"+path] = func(t *testing.T) {
			n := newInternet(t, signal)
			homes, couch := []home{n.home(easy), n.home(easy)}, n.home(kind)
			a, b := homes[0].enter(player, query+"&tap"), homes[1].enter(player, query)
			agree(t, b, "", onPath("direct"), a)
			direct := n.count("forward", "ip daddr %s.2", couch.outer)
			toRelayPorts := n.count("input", "ip saddr { %s.2, %s.2 } udp dport != 8080", homes[0].outer, homes[1].outer)
			spectator := couch.enter(player, query+"&spectate&tap")
			spectator.Await(`path=` + path)
			agree(t, spectator, fromNow(t, spectator, 5), `seats=\[\] path=`+path, a)

			assert.Contains(t, a.Await(`(?s).*`), homes[1].outer+".2", "the tap shows what a peer is told")
			heard := spectator.Await(`(?s).*`)
			assert.Contains(t, heard, "typ relay")
			for _, h := range homes {
				assert.NotContains(t, heard, h.outer+".2")
				assert.NotContains(t, heard, h.inner+".2")
			}
			assert.Zero(t, direct())
			assert.Zero(t, toRelayPorts())
		}
	}

	type pair struct {
		*internet
		a, b *programs.Process
	}
	restart := func(t *testing.T, kind nat, path string, flags ...string) pair {
		n := newInternet(t, signal, flags...)
		a, b := n.home(kind).enter(player, query+"&seats=3"), n.home(kind).enter(player, query)
		agree(t, b, "", onPath(path), a)
		a.Await(onPath(path))
		n.server.Kill()
		a.Await(`(?s)room=connected.*room=away`)
		b.Await(`(?s)room=connected.*room=away`)
		n.startServer()
		return pair{n, a, b}
	}

	for path, kind := range map[string]nat{"direct": easy, "turn": hard, "server": blocked} {
		scenes["a restart with the secret/"+path] = func(t *testing.T) {
			p := restart(t, kind, path, "-secret", "the same after a restart")
			p.a.Await(`(?s)room=connected.*room=away.*room=connected`)
			p.b.Await(`(?s)room=connected.*room=away.*room=connected`)
			agree(t, p.b, fromNow(t, p.b, 3), `seats=\[1\] path=`+path+` absent=0`, p.a)
			newcomer := p.home(easy).enter(player, "room=ws://"+serverIP+":8080/RINK")
			agree(t, newcomer, "", `seats=\[2\]`, p.a)
		}
	}

	scenes["a restart without the secret/direct"] = func(t *testing.T) {
		p := restart(t, easy, "direct")
		p.a.Await("room=gone")
		p.b.Await("room=gone")
		agree(t, p.b, fromNow(t, p.b, 5), onPath("direct"), p.a)
	}

	scenes["a restart without the secret/server"] = func(t *testing.T) {
		p := restart(t, blocked, "server")
		p.a.Await("failed=room gone")
		p.b.Await("failed=room gone")
	}
	programs.RunTogether(t, scenes)
}
