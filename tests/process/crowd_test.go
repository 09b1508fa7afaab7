//go:build !js

package process

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/tests/process/programs"
)

// arena is a signaling server of its own, and one room on it for the command crowd.
type arena struct {
	t     *testing.T
	crowd string
	flags []string
}

func newArena(t *testing.T, seats, rate int) *arena {
	if testing.Short() {
		t.Skip("it plays in real time")
	}
	server := programs.Start(t, programs.Build(t, "signaling/cmd/instep-signal"), "-listen", "127.0.0.1:0")
	room := server.Await(`url=(ws://\S+)`) + "ARENA?create"
	return &arena{t, programs.Build(t, "tests/process/crowd"), []string{"-room", room, "-seats", strconv.Itoa(seats), "-rate", strconv.Itoa(rate)}}
}

// start returns once the process's first peer has found the match.
func (a *arena) start(flags ...string) *programs.Process {
	p := programs.Start(a.t, slices.Concat([]string{a.crowd}, a.flags, flags)...)
	p.Await(`is in room`)
	return p
}

func (a *arena) bots(first, count int) *programs.Process {
	return a.start("-first", strconv.Itoa(first), "-n", strconv.Itoa(count))
}

type report struct{ checksum, seats, path string }

var reportLine = regexp.MustCompile(`(\w+) frame (\d+): checksum (\w+), seats (\[.*\]), path (\w+), desyncs (\d+)`)

// agree waits for a frame after the given one on which that many peers have
// reported, all on direct links. It requires one checksum and different seats.
func (a *arena) agree(peers, after int, processes ...*programs.Process) (frame int, seats map[string]string) {
	a.t.Helper()
	for deadline := time.Now().Add(2 * programs.Patience); ; time.Sleep(500 * time.Millisecond) {
		byFrame := a.reports(processes)
		for frame, reports := range byFrame {
			if frame <= after || len(reports) < peers {
				continue
			}
			seats = map[string]string{}
			sums, taken, direct := map[string]bool{}, map[string]bool{}, true
			for name, r := range reports {
				seats[name], sums[r.checksum], taken[r.seats] = r.seats, true, true
				direct = direct && r.path == "direct"
			}
			require.Len(a.t, sums, 1, "checksums of frame %d", frame)
			require.Len(a.t, taken, peers, "seats on frame %d", frame)
			if direct {
				return frame, seats
			}
		}
		require.True(a.t, time.Now().Before(deadline), "%d peers never reported one frame on direct links", peers)
	}
}

// reports returns what the processes have logged, by frame and peer.
func (a *arena) reports(processes []*programs.Process) map[int]map[string]report {
	byFrame := map[int]map[string]report{}
	for _, p := range processes {
		require.NotContains(a.t, p.Log(), " failed: ")
		for _, line := range reportLine.FindAllStringSubmatch(p.Log(), -1) {
			require.Equal(a.t, "0", line[6], line[0])
			frame, _ := strconv.Atoi(line[2])
			if byFrame[frame] == nil {
				byFrame[frame] = map[string]report{}
			}
			byFrame[frame][line[1]] = report{line[3], line[4], line[5]}
		}
	}
	return byFrame
}

func TestADedicatedHostCarries128Bots(t *testing.T) {
	const rate = 60
	a := newArena(t, 128, rate)
	processes := []*programs.Process{a.start("-dedicated")}
	for i := range 4 {
		processes = append(processes, a.bots(32*i, 32))
	}
	a.agree(129, 10*rate, processes...)
}

func TestFortyBotsLoseTheirCreator(t *testing.T) {
	const rate = 60
	a := newArena(t, 40, rate)
	creator := a.bots(0, 10)
	others := []*programs.Process{a.bots(10, 10), a.bots(20, 10), a.bots(30, 10)}
	frame, before := a.agree(40, 0, append(others, creator)...)
	creator.Kill()
	_, after := a.agree(30, frame+5*rate, others...)
	assert.Subset(t, before, after, "everybody keeps its seat")
}

func TestADedicatedHostIsKilledAndResumes(t *testing.T) {
	const guests, rate = 8, 60
	a := newArena(t, guests, rate)
	flags := []string{"-dedicated", "-save", filepath.Join(t.TempDir(), "match")}
	host := a.start(flags...)
	bots := a.bots(0, guests)
	frame, before := a.agree(guests+1, 5*rate, host, bots)
	host.Kill()
	for i := range guests {
		bots.Await(fmt.Sprintf("bot%d lost its host", i))
	}
	restarted := len(bots.Log())
	host = a.start(flags...)
	_, after := a.agree(guests+1, frame, host, bots)
	assert.Equal(t, before, after)
	assert.NotContains(t, bots.Log()[restarted:], fmt.Sprintf("frame %d:", frame-5*rate), "the match began again")
}
