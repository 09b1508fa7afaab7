//go:build !js

// Package process plays matches between real processes, over real WebRTC on loopback.
package process

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/instep-netcode/instep/tests/process/programs"
)

const frames = 600

// stage is a signaling server of its own, and one room on it.
type stage struct {
	t          *testing.T
	demo, room string
}

func (s *stage) bot(flags ...string) *programs.Process {
	return programs.Start(s.t, append([]string{s.demo, "bots", "-n", "1", "-frames", strconv.Itoa(frames), "-json", "-room", s.room}, flags...)...)
}

// seat starts bots, the first alone so that it hosts, and waits until all play.
func (s *stage) seat(players int, flags ...string) (bots []*programs.Process, seats []int) {
	for i := range players {
		bots = append(bots, s.bot(append([]string{"-players", strconv.Itoa(players), "-secret", "bot" + strconv.Itoa(i)}, flags...)...))
		bots[0].Await(`room \S+`)
	}
	for _, bot := range bots {
		seats = append(seats, seatOf(bot))
	}
	return bots, seats
}

func seatOf(bot *programs.Process) int {
	seat, _ := strconv.Atoi(bot.Await(`seated in seat (\d+)`))
	return seat
}

var scenes = map[string]func(*testing.T, *stage){
	"two bots": func(t *testing.T, s *stage) {
		programs.Agree(t, frames, "direct", []int{0, 1}, s.bot("-players", "2"), s.bot("-players", "2"))
	},
	"four bots": func(t *testing.T, s *stage) {
		bots, _ := s.seat(4)
		programs.Agree(t, frames, "direct", []int{0, 1, 2, 3}, bots...)
	},
	"a restarted bot returns to its seat": func(t *testing.T, s *stage) {
		bots, seats := s.seat(2)
		bots[0].Kill()
		bots[0] = s.bot("-players", "2", "-secret", "bot0")
		assert.Equal(t, seats[0], seatOf(bots[0]))
		programs.Agree(t, frames, "direct", seats, bots...)
	},
	"four bots lose their host and a new one joins": func(t *testing.T, s *stage) {
		bots, seats := s.seat(4, "-secret", "")
		assert.Equal(t, 0, seats[0], "the host has been seated longest")
		bots[0].Kill()
		bots[0] = s.bot()
		programs.Agree(t, frames, "direct", []int{0, 1, 2, 3}, bots...)
	},
}

func TestRealProcesses(t *testing.T) {
	if testing.Short() {
		t.Skip("it plays in real time")
	}
	demo, signal := programs.Build(t, "demo"), programs.Build(t, "signaling/cmd/instep-signal")
	tests := map[string]func(*testing.T){}
	for name, scene := range scenes {
		tests[name] = func(t *testing.T) {
			server := programs.Start(t, signal, "-listen", "127.0.0.1:0")
			scene(t, &stage{t: t, demo: demo, room: server.Await(`url=(ws://\S+)`) + "RINK?create"})
		}
	}
	programs.RunTogether(t, tests)
}
