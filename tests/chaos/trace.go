package chaos

import (
	"fmt"
	"strings"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
)

func (r *run[R]) log(format string, args ...any) {
	if r.trace != nil {
		fmt.Fprintf(r.trace, "%8.3f  %s\n", r.room.Now().Seconds(), fmt.Sprintf(format, args...))
	}
}

// describe traces a peer's status when it changes.
func (r *run[R]) describe(p *process[R]) {
	if text := p.summary(); text != p.said {
		p.said = text
		r.log("peer %d at frame %d, confirmed %d: %s", p.Config.Self, p.Frame(), p.Status().Confirmed, text)
	}
}

// summary lists each seat's peer, marked * if host, ~ if absent and ? if awaited.
func (p *process[R]) summary() string {
	s := p.Status()
	var seats []string
	for _, seat := range s.Seats {
		text := "-"
		if seat.Presence != lockstep.Empty {
			text = fmt.Sprint(seat.Peer) + mark(seat.Host, "*") + mark(seat.Presence == lockstep.Absent, "~") + mark(seat.Awaited, "?")
		}
		seats = append(seats, text)
	}
	for len(seats) > 0 && seats[len(seats)-1] == "-" {
		seats = seats[:len(seats)-1]
	}
	return fmt.Sprintf("%v, match %04x, epoch %d, round %d, seats [%s], local %v%s%s", s.Phase, s.Match&0xffff, s.Epoch, s.Round,
		strings.Join(seats, " "), s.Local, mark(s.Feeder != 0, fmt.Sprint(", fed by ", s.Feeder)), mark(s.Err != nil, fmt.Sprint(": ", s.Err)))
}

func mark(applies bool, text string) string {
	if applies {
		return text
	}
	return ""
}

func describeLink(c netsim.Conditions) string {
	return fmt.Sprintf("base=%v,jitter=%v,loss=%.3f,duplicate=%g,gap=%v,outage=%v%s",
		c.Base, c.Jitter, c.Loss, c.Duplicate, c.Gap, c.Outage, mark(c.Back != nil, " one way"))
}
