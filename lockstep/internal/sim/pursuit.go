package sim

import "errors"

// ErrTooSlow is the error of a peer that must run a round's inputs, and does so no faster than the match
// makes new ones.
var ErrTooSlow = errors.New("this machine runs the game too slowly to catch up with the match")

// A pursuit watches a simulation catch up with its target frame.
type pursuit struct {
	active       bool
	head, target int // at the last look
	gained, span int // frames, since the last verdict
}

// isHopeless takes a look. Long gaps between looks do not count, since the game was then not being updated.
func (p *pursuit) isHopeless(head, target, frameRate int) bool {
	const secondsAVerdict = 20
	if moved := target - p.target; moved >= 0 && moved <= frameRate {
		p.span += moved
		p.gained += head - p.head - moved
	}
	p.head, p.target = head, target
	p.active = target-head > frameRate
	if p.span < secondsAVerdict*frameRate {
		return false
	}
	hopeless := p.gained <= 0
	p.gained, p.span = 0, 0
	return hopeless
}
