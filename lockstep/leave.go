package lockstep

import (
	"fmt"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/exchange"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

const (
	longestGoodbye = 1800 * time.Millisecond
	goodbyeEvery   = 60 * time.Millisecond
)

// leaving is a peer's last moments: it takes no part in the match, but repeats its goodbye.
type leaving struct {
	since, sayAt time.Duration
	unaware      []*exchange.Link
	done         bool
	asked        bool // by the game, rather than by a failure
}

// Leave says goodbye, with all that the others still need, and flushes the recording. Keep calling
// Receive, Poll and Outgoing until the phase is Closed, which takes at most 2 s.
func (e *Engine[S, I]) Leave() {
	e.depart()
	e.leaving.asked = true
}

func (e *Engine[S, I]) fail(err error) {
	if e.leaving == nil {
		e.err = fmt.Errorf("lockstep: %w", err)
		e.depart()
	}
}

func (e *Engine[S, I]) depart() {
	if e.leaving != nil {
		return
	}
	if e.intake.isSettled() {
		e.sim.Record(protocol.Never)
	}
	e.stopIntake()
	e.leaving = &leaving{since: e.uptime, sayAt: e.uptime, done: e.node == nil}
	if e.node != nil {
		// Commands sent at the last moment go out with the goodbye.
		log := e.sim.Log
		for frame := log.Horizon(e.member.seats); e.author.Waiting() > 0 && frame < e.confirmed+protocol.MaxLead/2; frame++ {
			e.author.Write(log, frame, 0, true)
		}
		e.leaving.unaware = slices.Clone(e.exchange.Links)
	} else {
		e.reportCut(&protocol.Roster{Stamp: protocol.Stamp{Match: e.former.match}})
	}
	e.reportLost(e.author.Abandon())
	e.attendLeaving()
}

func (e *Engine[S, I]) attendLeaving() {
	l := e.leaving
	if l.done {
		return
	}
	e.pumpFeeds()
	if e.uptime >= l.sayAt {
		l.sayAt = e.uptime + goodbyeEvery
		e.sayGoodbye(l.unaware)
	}
	// One that was out of touch already gets a few tries, and is not waited for.
	waited := e.uptime - l.since
	waiting := slices.ContainsFunc(l.unaware, func(link *exchange.Link) bool {
		return !e.node.Gone(link.Peer) && (link.Silence(e.now)-waited < protocol.SuspectAfter || waited < 4*goodbyeEvery)
	}) || slices.ContainsFunc(e.feeds, func(f *outgoingFeed) bool { return f.Snapshot() == nil && !f.Flushed(e.confirmed) })
	if l.done = !waiting || waited > longestGoodbye; l.done {
		e.dismissFeeds(false)
	}
}

func (e *Engine[S, I]) sayGoodbye(links []*exchange.Link) {
	for _, link := range links {
		e.sendControl(link.Peer, e.node.Goodbye(link.Acked))
	}
}

// receiveLeaving takes a roster message after this peer has said goodbye.
func (e *Engine[S, I]) receiveLeaving(from PeerID, m *protocol.Ballot) {
	if m.Match != e.node.Roster.Match {
		return
	}
	e.node.Inform(from, m)
	if m.Step == protocol.Goodbye {
		e.sendControl(from, &protocol.Ballot{Step: protocol.Farewell, Stamp: m.Stamp})
	}
	if m.Step == protocol.Goodbye || m.Step == protocol.Farewell {
		e.leaving.unaware = slices.DeleteFunc(e.leaving.unaware, func(link *exchange.Link) bool { return link.Peer == from })
	}
}
