package clock

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// A Playhead lets frames go as its clock makes them due, and stalls at a limit. Members and followers
// differ only in what sets that limit.
type Playhead struct {
	Clock
	Head   int     // the next frame to let go
	Stalls float64 // frames' worth of time spent waiting

	frameRate int
	ranAt     time.Duration // uptime at which it last moved, or had no need to
}

// Restart puts the playhead at a position.
func (p *Playhead) Restart(frameRate int, position float64, t Time) {
	p.Clock = New(frameRate, position, t.Now)
	p.Head = int(position)
	p.frameRate = frameRate
	p.ranAt = t.Up
}

// Step lets so many frames go, but none from the limit on. Time that it must wait is given up.
func (p *Playhead) Step(due, limit int, uptime time.Duration) {
	head := max(p.Head, min(p.Head+due, limit))
	if head < p.Head+due {
		p.Stalls += p.Hold(head)
	} else if due > 0 {
		p.Release()
	}
	if head > p.Head || !p.Stalled() {
		p.ranAt = uptime
	}
	p.Head = head
}

// IsWaiting reports whether a stall has lasted long enough for a player to notice.
func (p *Playhead) IsWaiting(t Time) bool {
	return p.Stalled() && t.Up-p.ranAt > protocol.NoticeableStall
}

// Watch paces a follower that may play up to the limit. While more is coming it keeps a cushion, since
// the log arrives in bursts.
func (p *Playhead) Watch(limit int, moreIsComing bool, t Time) {
	const gain, fastest = 0.25, 0.1 // shares of the frame rate
	excess := float64(limit-p.Head) - p.Frames(protocol.FollowerCushion)
	pace := 0.0
	if moreIsComing {
		pace = clamp(gain*excess/p.rate, fastest)
	}
	if moreIsComing && excess > p.rate {
		p.Restart(p.frameRate, float64(p.Head+int(excess)), t)
	}
	p.Pace(pace)
	p.Advance(t.Now)
	p.Step(p.Due(p.Head), limit, t.Up)
}

// A CatchUp watches a peer that has frames to make up, and tells whether it is too slow ever to do so.
type CatchUp struct {
	behind   int
	markedAt time.Duration
	marked   bool
	losing   bool
}

// Note takes how many frames the peer is behind after an Update.
func (c *CatchUp) Note(behind, frameRate int, now time.Duration) {
	if c.marked && now-c.markedAt < protocol.CatchUpCheck {
		return
	}
	// A peer that gains less than a tenth of the frame rate would show an old picture for minutes. So would
	// one that gains more, if it is far enough behind.
	const longestChecks = int(protocol.SlowestCatchUp / protocol.CatchUpCheck)
	c.losing = c.losing || c.marked && c.behind-behind <= max(frameRate/10, behind/longestChecks)
	c.behind = behind
	c.markedAt = now
	c.marked = true
}

// IsLosing reports whether the peer has failed to gain on the match.
func (c *CatchUp) IsLosing() bool { return c.losing }
