//go:build linux

package browser

import (
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/assert"
)

// TestEveryScreenFits walks through a whole game, and looks at each screen at each size.
func TestEveryScreenFits(t *testing.T) {
	c, url := launch(t), serve(t, "-listen", ":0")
	p := c.open(url, small)
	look := func(name string) {
		t.Helper()
		for _, d := range []device{desktop, phone, sideways} {
			p.become(d)
			p.drawn()
			p.shoot(name)
			for label, at := range p.report().Buttons {
				inside := at.X > 12 && at.X < float64(d.width)-12 && at.Y > 12 && at.Y < float64(d.height)-12
				assert.True(t, inside, "%s, %s: %q is at %v", name, d.name, label, at)
			}
		}
		p.become(small)
		p.drawn()
	}

	look("menu")
	p.press("Join by code")
	p.fill("Code or link", "K7QXM4T")
	look("join")
	p.key(input.Enter)
	p.untilPanel("error: No such room")
	look("error")
	p.press("Menu")
	p.press("Create a room")
	p.press("Two against two")
	look("create")
	p.press("Listed for anyone")
	p.press("Create")
	link := p.untilPanel("lobby").Invitation
	bots := demo(t, "bots", "-n", "1", "-room", link, "-frames", "100000")
	p.until("a guest", func(r report) bool { return r.Names[1] != "" })
	look("lobby")
	p.press("Start")
	p.untilPlaying()
	look("doubles")
	p.key(input.Escape)
	p.untilPanel("pause")
	look("pause")
	p.press("Resume")
	assert.NoError(t, bots.Process.Kill())
	p.until("word of the wait", func(r report) bool { return strings.HasPrefix(r.Notice, "Waiting for Bot 1") })
	look("waiting")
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
	look("chat")
	p.key(input.Escape)
	p.key(input.KeyN)
	p.until("two goals", func(r report) bool { return r.Score[1] >= 2 })
	look("network")
	p.key(input.KeyN)
	for goals := range 7 {
		p.until("a goal", func(r report) bool { return r.Score[1] > goals })
	}
	p.untilPanel("result")
	look("result")
	p.press("Rematch")
	assert.Equal(t, 2, p.untilPlaying().Round)

	player := p
	p = c.open(link, small)
	p.untilPanel("error: The room is full")
	p.press("Menu")
	p.press("Watch")
	p.until("the list", func(r report) bool { return len(r.Buttons) > 2 })
	look("watch")
	p.MustClose()

	p = player
	p.key(input.Escape)
	p.press("Leave")
	p.press("Replay last game")
	p.press("+5 s")
	look("replay")
}
