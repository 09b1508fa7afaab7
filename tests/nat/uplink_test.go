package nat

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/instep-netcode/instep/tests/process/programs"
)

// TestLateJoin has a fourth player download the state over real WebRTC, from
// players whose uplinks it could easily fill.
func TestLateJoin(t *testing.T) {
	signal, player := programs.Build(t, "signaling/cmd/instep-signal"), programs.Build(t, "tests/nat/player")
	scenes := map[string]func(*testing.T){}
	for _, rate := range []string{"256kbit", "128kbit"} {
		scenes[rate] = func(t *testing.T) {
			n := newInternet(t, signal)
			enter := func() *programs.Process {
				h := n.home(easy)
				h.run("", "tc", "qdisc", "add", "dev", "wan", "root", "tbf", "rate", rate, "burst", "1600", "latency", "1s")
				return h.enter(player, query+"&players=3&seats=4&ballast=500000")
			}
			seated := []*programs.Process{enter(), enter(), enter()}
			for _, p := range seated {
				p.Await(onPath("direct"))
			}
			// At the lower rate the download alone takes a minute, so it gets its own patience.
			later := number(t, seated[0].Await(`(?s).*frame=(\d+)`)) + 30*60
			stalls := func(seat int) int { return number(t, seated[seat].Await(`(?s).*stalls=(\d+)`)) }
			before := []int{stalls(0), stalls(1), stalls(2)}
			joiner := enter()
			seated[0].Await(fmt.Sprintf(`frame=%d `, later))
			t.Log("seated after", joiner.Await(`seated ms=(\d+)`), "ms")

			end := fromNow(t, joiner, 3)
			for seat, p := range seated {
				agree(t, joiner, end, `seats=\[3\] path=\w+ absent=0`, p)
				assert.Equal(t, "0", p.Await(`(?s).*lapses=(\d+)`), "frames for which a player was suspended")
				t.Log("seat", seat, "stalled for", stalls(seat)-before[seat], "frames, and", before[seat], "before the join")
			}
		}
	}
	programs.RunTogether(t, scenes)
}

// TestLargeState logs the time that 10 MB takes on a fast line.
func TestLargeState(t *testing.T) {
	signal, player := programs.Build(t, "signaling/cmd/instep-signal"), programs.Build(t, "tests/nat/player")
	n := newInternet(t, signal)
	enter := func(options string) *programs.Process {
		h := n.home(easy)
		h.run("", "tc", "qdisc", "add", "dev", "wan", "root", "tbf", "rate", "50mbit", "burst", "32k", "latency", "50ms")
		return h.enter(player, query+"&players=1&seats=2&classic&ballast=10000000"+options)
	}
	first := enter("")
	first.Await(`frame=\d+`)
	joiner := enter("&link=broadband")
	t.Log("seated after", joiner.Await(`seated ms=(\d+)`), "ms")
	agree(t, joiner, "", onPath("direct"), first)
}
