package programs

import (
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// An Arena is a signaling server of its own, and one room on it for the command crowd.
type Arena struct {
	t     *testing.T
	crowd string
	// Flags are those that every peer needs.
	Flags []string
}

// NewArena starts the server, for a match of so many seats and frames a second.
func NewArena(t *testing.T, seats, rate int) *Arena {
	if testing.Short() {
		t.Skip("it plays in real time")
	}
	server := Start(t, Build(t, "signaling/cmd/instep-signal"), "-listen", "127.0.0.1:0")
	room := server.Await(`url=(ws://\S+)`) + "ARENA?create"
	return &Arena{t, Build(t, "tests/process/crowd"), []string{"-room", room, "-seats", strconv.Itoa(seats), "-rate", strconv.Itoa(rate)}}
}

// Start runs the command, and returns once the process's first peer has found the match.
func (a *Arena) Start(flags ...string) *Process {
	p := Start(a.t, slices.Concat([]string{a.crowd}, a.Flags, flags)...)
	p.Await(`is in room`)
	return p
}

// Bots starts a process of so many, numbered from first.
func (a *Arena) Bots(first, count int) *Process {
	return a.Start("-first", strconv.Itoa(first), "-n", strconv.Itoa(count))
}

// A Logger runs peers, and has what they have logged so far.
type Logger interface{ Log() string }

type report struct{ checksum, seats, path string }

var reportLine = regexp.MustCompile(`(\w+) frame (\d+): checksum (\w+), seats (\[.*\]), path (\w+), desyncs (\d+)`)

// Agree waits for a frame after the given one on which that many peers have
// reported, all on direct links. It requires one checksum and different seats.
func (a *Arena) Agree(peers, after int, processes ...Logger) (frame int, seats map[string]string) {
	a.t.Helper()
	for deadline := time.Now().Add(2 * Patience); ; time.Sleep(500 * time.Millisecond) {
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
func (a *Arena) reports(processes []Logger) map[int]map[string]report {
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
