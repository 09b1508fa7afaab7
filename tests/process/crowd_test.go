//go:build !js

package process

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/instep-netcode/instep/tests/process/programs"
)

func TestFortyBotsLoseTheirCreator(t *testing.T) {
	const rate = 60
	a := programs.NewArena(t, 40, rate)
	creator := a.Bots(0, 10)
	others := []programs.Logger{a.Bots(10, 10), a.Bots(20, 10), a.Bots(30, 10)}
	frame, before := a.Agree(40, 0, append(others, creator)...)
	creator.Kill()
	_, after := a.Agree(30, frame+5*rate, others...)
	assert.Subset(t, before, after, "everybody keeps its seat")
}

func TestADedicatedHostIsKilledAndResumes(t *testing.T) {
	const guests, rate = 8, 60
	a := programs.NewArena(t, guests, rate)
	flags := []string{"-dedicated", "-save", filepath.Join(t.TempDir(), "match")}
	host := a.Start(flags...)
	bots := a.Bots(0, guests)
	frame, before := a.Agree(guests+1, 5*rate, host, bots)
	host.Kill()
	for i := range guests {
		bots.Await(fmt.Sprintf("bot%d lost its host", i))
	}
	restarted := len(bots.Log())
	host = a.Start(flags...)
	_, after := a.Agree(guests+1, frame, host, bots)
	assert.Equal(t, before, after)
	assert.NotContains(t, bots.Log()[restarted:], fmt.Sprintf("frame %d:", frame-5*rate), "the match began again")
}
