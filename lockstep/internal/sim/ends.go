package sim

import (
	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// Ends holds back the confirmed ends of rounds until the other peers are known to agree.
type Ends struct {
	waiting   []roundEnd
	announced int // the last round whose end the game has heard
}

type roundEnd struct {
	round int
	after int // the log's frame that follows the round's last
	last  protocol.RoundFrame
	ended game.Ended
}

// Announced returns the last round whose end the game has heard, or 0.
func (e *Ends) Announced() int { return e.announced }

// Next returns the log's frame that follows the oldest end that waits, if one does.
func (e *Ends) Next() (after int, ok bool) {
	if len(e.waiting) == 0 {
		return 0, false
	}
	return e.waiting[0].after, true
}

// Contest marks the ends that wait, since the match has split before the other side agreed.
func (e *Ends) Contest() {
	for i := range e.waiting {
		e.waiting[i].ended.Contested = true
	}
}

// Drop forgets the ends that wait.
func (e *Ends) Drop() { e.waiting = nil }

// note is given confirmed states.
func (e *Ends) note(m *matchState) {
	newest := e.announced
	if len(e.waiting) > 0 {
		newest = e.waiting[len(e.waiting)-1].round
	}
	if !m.Running && m.Round > newest {
		e.waiting = append(e.waiting, roundEnd{m.Round, m.end(), m.Length - 1, game.Ended{Result: m.result, Contested: m.Contested}})
	}
}

// restart is given the state that has replaced the live one. If that one was wrong, so may its end have been.
func (e *Ends) restart(m *matchState, wasWrong bool) {
	e.waiting = nil
	e.announced = min(e.announced, m.Round)
	if m.Running || wasWrong {
		e.announced = min(e.announced, max(0, m.Round-1))
	}
	e.note(m)
}

// take returns the event for the oldest end that waits.
func (e *Ends) take() game.Event {
	end := e.waiting[0]
	e.waiting = e.waiting[1:]
	e.announced = end.round
	return game.Event{Frame: int(end.last), Value: end.ended}
}
