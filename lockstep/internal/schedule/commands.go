package schedule

import (
	"slices"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

const (
	commandsAFrame   = 32
	rememberCommands = 4096 // scheduled commands, in case a cut loses them
	rememberBytes    = 1 << 20
)

type command struct {
	from            *player
	data            []byte
	written         int // bytes so far
	isSent          bool
	at, incarnation int // of its last part
}

// commands wait for room on a frame, and are then remembered for a while.
type commands struct {
	waiting      []command
	waitingBytes int
	sent         []command
	sentBytes    int
}

func (cs *commands) add(from *player, data []byte) bool {
	if len(cs.waiting) >= protocol.MaxWaitingCommands || cs.waitingBytes+len(data) > protocol.MaxWaitingBytes {
		return false
	}
	cs.waiting = append(cs.waiting, command{from: from, data: data})
	cs.waitingBytes += len(data)
	return true
}

func (cs *commands) hasWaiting(from *player) bool {
	return slices.ContainsFunc(cs.waiting, func(c command) bool { return c.from == from })
}

// Cut returns the commands that lie at or past the end of their incarnation's streams, and forgets them.
func (cs *commands) Cut(end func(incarnation int) (at int)) (lost [][]byte) {
	cs.sent = slices.DeleteFunc(cs.sent, func(c command) bool {
		if c.at < end(c.incarnation) {
			return false
		}
		lost = append(lost, c.data)
		cs.sentBytes -= len(c.data)
		return true
	})
	return lost
}

// Abandon returns the commands that still wait, and forgets them.
func (cs *commands) Abandon() (lost [][]byte) { return cs.abandon(func(*player) bool { return true }) }

func (cs *commands) abandon(isGone func(*player) bool) (lost [][]byte) {
	cs.waiting = slices.DeleteFunc(cs.waiting, func(c command) bool {
		if !isGone(c.from) {
			return false
		}
		lost = append(lost, c.data)
		cs.waitingBytes -= len(c.data)
		return true
	})
	return lost
}

// restartCommands is for streams that have ended, and with them any command that was partly written.
func (cs *commands) restartCommands() {
	for i := range cs.waiting {
		cs.waiting[i].written = 0
	}
}

func (cs *commands) writeCommands(sink Sink, frame, incarnation, spare int) {
	done, at := 0, 0
	for i := 0; i < len(cs.waiting) && done < commandsAFrame; i++ {
		c := &cs.waiting[i]
		if !c.from.canWrite(frame) {
			continue
		}
		rest := c.data[c.written:]
		spare -= sink.Weigh(stream.Command, 0)
		if len(rest) > spare {
			if done == 0 && spare > 0 {
				sink.Append(c.from.seat, frame, stream.Part, rest[:spare])
				c.written += spare
			}
			break
		}
		spare -= len(rest)
		at = sink.Append(c.from.seat, frame, stream.Command, rest)
		c.at = at
		c.incarnation = incarnation
		c.isSent = true
		cs.sent = append(cs.sent, *c)
		cs.sentBytes += len(c.data)
		cs.waitingBytes -= len(c.data)
		done++
	}
	cs.waiting = slices.DeleteFunc(cs.waiting, func(c command) bool { return c.isSent })
	// A cut never lies more than MaxLead frames back, unless the match has split.
	for len(cs.sent) > rememberCommands || cs.sentBytes > rememberBytes {
		oldest := &cs.sent[0]
		if oldest.incarnation == incarnation && oldest.at >= at-2*protocol.MaxLead {
			break
		}
		cs.sentBytes -= len(oldest.data)
		cs.sent = cs.sent[1:]
	}
}
