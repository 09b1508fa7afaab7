package nat

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/instep-netcode/instep/tests/process/programs"
)

func TestPaths(t *testing.T) {
	demo, signal := programs.Build(t, "demo"), programs.Build(t, "signaling/cmd/instep-signal")
	bot := func(h home, frames int) *programs.Process {
		return h.start(demo, "bots", "-n", "1", "-players", "2", "-room", room, "-frames", strconv.Itoa(frames), "-json")
	}
	scenes := map[string]func(*testing.T){}

	for name, want := range map[string]struct {
		a, b nat
		path string
	}{
		"two easy NATs":       {easy, easy, "direct"},
		"two hard NATs":       {hard, hard, "turn"},
		"an easy and a hard":  {easy, hard, "turn"},
		"UDP blocked":         {blocked, blocked, "server"},
		"UDP blocked for one": {easy, blocked, "server"},
	} {
		scenes[name] = func(t *testing.T) {
			n := newInternet(t, signal)
			a, b := n.home(want.a), n.home(want.b)
			programs.Agree(t, 600, want.path, []int{0, 1}, bot(a, 600), bot(b, 600))
		}
	}

	for mover, name := range []string{"the answerer's address changes", "the offerer's address changes"} {
		scenes[name] = func(t *testing.T) {
			n := newInternet(t, signal)
			homes := []home{n.home(easy), n.home(easy)}
			first := bot(homes[0], 1200)
			first.Await(`room \S+`)
			second := bot(homes[1], 1200)
			n.awaitDirect()
			homes[mover].move()
			programs.Agree(t, 1200, "direct", []int{0, 1}, first, second)
		}
	}

	scenes["UDP is let through later"] = func(t *testing.T) {
		n := newInternet(t, signal)
		a, b := n.home(blocked), n.home(easy)
		first, second := bot(a, 1500), bot(b, 1500)
		first.Await("seated")
		time.Sleep(5 * time.Second)
		assert.Zero(t, n.directPackets())
		a.setNAT(easy)
		programs.Agree(t, 1500, "direct", []int{0, 1}, first, second)
	}

	scenes["hard NATs turn easy"] = func(t *testing.T) {
		n := newInternet(t, signal)
		a, b := n.home(hard), n.home(hard)
		first, second := bot(a, 2100), bot(b, 2100)
		first.Await("seated")
		time.Sleep(10 * time.Second) // by when the link is on TURN
		a.setNAT(easy)
		b.setNAT(easy)
		programs.Agree(t, 2100, "direct", []int{0, 1}, first, second)
	}

	scenes["hard NATs stay on TURN through a look for better"] = func(t *testing.T) {
		n := newInternet(t, signal)
		programs.Agree(t, 2100, "turn", []int{0, 1}, bot(n.home(hard), 2100), bot(n.home(hard), 2100))
	}

	scenes["bots on loopback send nothing off the machine"] = func(t *testing.T) {
		h := newInternet(t, signal).home(easy)
		sent := h.count("output", `oifname "wan" meta l4proto { udp, tcp, igmp }`)
		programs.Agree(t, 600, "direct", []int{0, 1}, h.start(demo, "bots", "-json"))
		assert.Zero(t, sent())
	}
	programs.RunTogether(t, scenes)
}
