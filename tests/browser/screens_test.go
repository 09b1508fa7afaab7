//go:build linux

package browser

import (
	"net"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// look requires the buttons to be on the screen at each size, and takes the pictures.
func (p page) look(name string) {
	p.t.Helper()
	defer p.drawn()
	defer p.become(p.device)
	for _, d := range []device{phone, sideways, desktop} {
		p.become(d)
		p.drawn()
		p.shoot(name)
		for label, at := range p.report().Buttons {
			inside := at.X > 12 && at.X < float64(d.width)-12 && at.Y > 12 && at.Y < float64(d.height)-12
			assert.True(p.t, inside, "%s, %s: %q is at %v", name, d.name, label, at)
		}
	}
}

func TestConnectingAndItsFailureAreSaid(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	p := launch(t).open(serve(t, "-server", "ws://"+silent.Addr().String()), small)
	p.press("Quick match")
	p.untilPanel("connecting")
	p.look("connecting")
	require.NoError(t, silent.Close())
	p.untilPanel("error: The server did not answer")
	p.look("unreachable")
}

// TestEveryScreenFits walks through a whole game.
func TestEveryScreenFits(t *testing.T) {
	c, url := launch(t), serve(t, "-listen", ":0")
	p := c.open(url, small)
	p.look("menu")
	p.press("Join by code")
	p.fill("Code or link", "K7QXM4T")
	p.look("join")
	p.key(input.Enter)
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
	p.press("Start")
	p.untilPlaying()
	p.look("doubles")
	p.key(input.Escape)
	p.untilPanel("pause")
	p.look("pause")
	p.press("Resume")
	assert.NoError(t, bots.Process.Kill())
	p.until("word of the wait", func(r report) bool { return strings.HasPrefix(r.Notice, "Waiting for Bot 1") })
	p.look("waiting")
	p.key(input.Escape)
	p.press("Leave")

	p.press("One against one")
	link = p.invite("Listed for anyone")
	demo(t, "bots", "-n", "1", "-room", link, "-frames", "100000")
	p.untilPlaying()
	p.steer(input.ArrowUp, 0, p, atTop) // leaves the goal open
	for range 4 {
		p.key(input.KeyL)
	}
	p.say("Good luck, have fun")
	p.press("Chat")
	p.look("chat")
	p.key(input.Escape)
	p.key(input.KeyN)
	p.until("two goals", func(r report) bool { return r.Score[1] >= 2 })
	p.look("network")
	p.key(input.KeyN)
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
	p.MustClose()

	p = player
	p.key(input.Escape)
	p.press("Leave")
	p.press("Replay last game")
	p.press("+5 s")
	p.look("replay")
}
