package nat

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/instep-netcode/instep/tests/process/programs"
)

// These begin the argument of ./player.
var (
	query     = "room=" + url.QueryEscape(room)
	queryIPv6 = "room=" + url.QueryEscape(roomIPv6)
)

// enter starts a player, and waits until it is in the room.
func (h home) enter(player, query string) *programs.Process {
	p := h.start(player, query)
	p.Await("entered=")
	return p
}

// agree waits for a report of a's that follows one pattern and ends in another,
// and requires b's checksum for that frame to be the same.
func agree(t *testing.T, a *programs.Process, after, report string, b *programs.Process) {
	t.Helper()
	frame := a.Await(after + `frame=(\d+) sum=\w+ ` + report)
	sum := `frame=` + frame + ` sum=(\w+)`
	assert.Equal(t, a.Await(sum), b.Await(sum))
}

// fromNow is a pattern for agree that passes over p's reports so far, and some seconds' more.
func fromNow(t *testing.T, p *programs.Process, seconds int) string {
	return fmt.Sprintf(`(?s)frame=%d .*?`, number(t, p.Await(`(?s).*frame=(\d+)`))+60*seconds)
}

// onPath is a pattern for agree: a seated player's report, with everybody present.
func onPath(path string) string { return `seats=\[\d\] path=` + path + ` absent=0` }
