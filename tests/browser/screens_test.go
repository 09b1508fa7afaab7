//go:build linux

package browser

import (
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// look requires the panel and buttons to be on the screen at each size, and large enough for a finger. It takes the pictures.
func (p page) look(name string) {
	p.t.Helper()
	defer p.drawn()
	defer p.become(p.device)
	for _, d := range []device{phone, sideways, desktop} {
		p.become(d)
		p.drawn()
		p.shoot(name)
		r := p.report()
		assert.GreaterOrEqual(p.t, r.LeastButton, 43.9, "%s, %s", name, d.name)
		assert.LessOrEqual(p.t, r.Card.Y+r.Card.H, float64(d.height), "%s, %s", name, d.name)
		for label, at := range r.Buttons {
			inside := at.X > 12 && at.X < float64(d.width)-12 && at.Y > 12 && at.Y < float64(d.height)-12
			assert.True(p.t, inside, "%s, %s: %q is at %v", name, d.name, label, at)
		}
	}
}

func TestConnectingAndItsFailureAreSaid(t *testing.T) { inEach(t, connectingAndItsFailureAreSaid) }

func connectingAndItsFailureAreSaid(t *testing.T, c browser) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	p := c.open(serve(t, "-server", "ws://"+silent.Addr().String()), small)
	p.press("Quick match")
	p.untilPanel("connecting")
	p.look("connecting")
	require.NoError(t, silent.Close())
	p.untilPanel("error: The server did not answer")
	p.look("unreachable")
}

// TestEveryScreenFits walks through a whole game.
func TestEveryScreenFits(t *testing.T) { inEach(t, everyScreenFits) }

func everyScreenFits(t *testing.T, c browser) {
	url := serve(t, "-listen", ":0")
	p := c.open(url, small)
	p.look("menu")
	p.press("Join by code")
	p.fill("Code or link", "K7QXM4T")
	p.look("join")
	p.key(enter)
	p.untilPanel("error: No such room")
	p.look("error")
	p.press("Menu")
	p.press("Create a room")
	p.press("Two against two")
	p.look("create")
	p.press("Listed for anyone")
	p.press("Create")
	link := p.untilPanel("lobby").Invitation
	bots := demo(t, "bots", "-n", "1", "-room", link, "-frames", "100000")
	p.until("a guest", func(r report) bool { return r.Names[1] != "" })
	p.look("lobby")
	p.key(escape)
	p.untilPanel("leaving")
	p.look("leaving")
	p.press("Stay")
	p.press("Start")
	p.untilPlaying()
	p.look("doubles")
	p.key(escape)
	p.untilPanel("pause")
	p.look("pause")
	p.press("Resume")
	p.untilPlaying()
	assert.NoError(t, bots.Process.Kill())
	p.until("word of the wait", func(r report) bool { return strings.HasPrefix(r.Notice, "Waiting for Bot 1") })
	p.look("waiting")
	p.key(escape)
	p.press("Leave")

	p.press("One against one")
	link = p.invite("Listed for anyone")
	demo(t, "bots", "-n", "1", "-room", link, "-frames", "100000")
	p.untilPlaying()
	p.steer(arrowUp, 0, p, atTop) // leaves the goal open
	for range 4 {
		p.key(keyL)
	}
	p.say("Good luck, have fun")
	p.press("Chat")
	p.look("chat")
	p.key(escape)
	p.key(keyN)
	p.until("two goals", func(r report) bool { return r.Score[1] >= 2 })
	p.look("network")
	p.key(keyN)
	for goals := range 7 {
		p.until("a goal", func(r report) bool { return r.Score[1] > goals })
	}
	p.untilPanel("result")
	p.look("result")
	p.press("Rematch")
	assert.Equal(t, 2, p.untilPlaying().Round)

	player := p
	p = c.open(link, small)
	p.untilPanel("error: The room is full")
	p.press("Menu")
	p.press("Watch")
	p.until("the list", func(r report) bool { return len(r.Buttons) > 2 })
	p.look("watch")
	p.close()

	p = player
	p.key(escape)
	p.press("Leave")
	p.press("Replay last game")
	p.press("+5 s")
	p.look("replay")
}
