package play

import (
	"slices"
	"strings"
	"time"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/lockstep"
)

const (
	celebration = 1200 * time.Millisecond
	// Beat is how long one number of a countdown lasts.
	Beat = hockey.Beat * time.Second / FrameRate
	// renameEvery keeps a name that is being typed from being sent letter by letter.
	renameEvery = 400 * time.Millisecond
)

// A Session is one person's match, from connecting to the last rematch.
type Session struct {
	Situation
	Match *Match
	Bot   *Autopilot // the other peer, in practice

	tally      tally
	now        time.Time
	phaseSince time.Time
	lastBeat   time.Time // when a number of the countdown that ends a pause was last heard
	countdown  []uint8   // the numbers that this peer has still to call
	nextBeat   time.Time
	name       string // as last sent
	renamed    time.Time
}

// Remark is an event of the session's own: a line for the player.
type Remark string

// Update plays on, and returns the match's events and the session's Remarks. An error ends the match.
func (s *Session) Update(now time.Time, inputs ...hockey.Input) ([]lockstep.Event, error) {
	if s.Bot != nil {
		if _, err := s.Bot.Tick(); err != nil {
			return nil, err
		}
	}
	events, err := s.Match.Update(inputs...)
	status := s.Match.Status()
	if status.Phase == lockstep.Failed {
		return nil, status.Err
	}
	if status.Phase != s.Phase {
		s.phaseSince = now
	}
	elapsed := min(now.Sub(s.now), time.Second)
	s.Status, s.now = status, now
	for _, event := range events {
		s.hear(event.Value)
	}
	s.follow(elapsed)
	StartRematch(s.Match, status)

	remarks := []string{s.tally.follow(status, s.Score, events), Detail(err), Detail(s.count())}
	for _, remark := range remarks {
		if remark != "" {
			events = append(slices.Clip(events), lockstep.Event{Frame: status.Frame, Value: Remark(remark)})
		}
	}
	return events, nil
}

func (s *Session) hear(event any) {
	switch e := event.(type) {
	case lockstep.Started:
		s.MenuOpen, s.Leaving, s.Roster = false, false, nil
	case lockstep.Command:
		switch e.Message.(type) {
		case hockey.Pause:
			s.countdown, s.lastBeat = nil, time.Time{}
		case hockey.Resume:
			s.MenuOpen, s.lastBeat = false, s.now
		}
	}
}

// follow brings the rest of the situation up to date with the status.
func (s *Session) follow(elapsed time.Duration) {
	_, world, _ := s.Match.View()
	s.Paused, s.Score, s.Goals, s.Winner = world.Paused, world.Score, int(world.Rules.Goals), world.Winner()
	s.Begun = s.Begun || s.Phase != lockstep.Connecting && s.Phase != lockstep.Syncing
	if s.Phase == lockstep.Running || s.Phase == lockstep.Waiting {
		s.Roster = s.Seats
	}
	s.Celebrating = s.Phase == lockstep.Over && s.Roster != nil && s.now.Sub(s.phaseSince) < celebration
	// If the player who counts drops out, the pause's panel comes back.
	s.Resuming = s.Paused && (len(s.countdown) > 0 || s.now.Sub(s.lastBeat) < 3*Beat)
	lasted := func(so bool, before time.Duration) time.Duration {
		if !so {
			return 0
		}
		return before + elapsed
	}
	s.OffServer = lasted(s.offServer(), s.OffServer)
	s.Troubled = lasted(s.Trouble() != "", s.Troubled)
}

// count calls the next number of the countdown, when it is due.
func (s *Session) count() error {
	if len(s.countdown) == 0 || s.now.Before(s.nextBeat) {
		return nil
	}
	left := s.countdown[0]
	s.countdown, s.nextBeat = s.countdown[1:], s.now.Add(Beat)
	return s.Match.Send(hockey.Resume{Left: left})
}

func (s *Session) inPlay() bool {
	return s.HasSeat() && (s.Phase == lockstep.Running || s.Phase == lockstep.Waiting)
}

// OpenMenu opens the menu, which for a player also pauses the game for everybody.
func (s *Session) OpenMenu() error {
	s.MenuOpen, s.Marked, s.countdown = true, 0, nil
	if !s.inPlay() {
		return nil
	}
	return s.Match.Send(hockey.Pause{On: true})
}

// Hide is told that the player cannot see the game. It pauses one that nobody else is in.
func (s *Session) Hide() error {
	alone := !s.Online || Seated(s.Seats) == 1
	if !alone || !s.inPlay() || s.MenuOpen {
		return nil
	}
	return s.OpenMenu()
}

// Do carries out one of the actions that are the session's.
func (s *Session) Do(action Action) error {
	switch action {
	case AskToLeave, Stay:
		s.Leaving = action == AskToLeave
	case Start:
		return s.Match.Start()
	case Ready, Unready:
		s.Match.SetReady(action == Ready)
	case Rematch:
		s.Match.Rematch()
	case Resume:
		s.resume()
	}
	return nil
}

func (s *Session) resume() {
	s.MenuOpen, s.Marked = false, 0
	if !s.inPlay() {
		return
	}
	s.countdown, s.nextBeat = []uint8{0}, s.now
	if _, world, _ := s.Match.View(); world.Stage == hockey.Rally {
		s.countdown = []uint8{3, 2, 1, 0}
	}
}

// PressSeat moves the player to an open seat. On another player's seat, the
// host's first press marks that player, and the second removes them.
func (s *Session) PressSeat(seat int) error {
	switch card := s.Cards()[seat]; {
	case !card.Pressable:
		return nil
	case card.Open:
		return s.Match.SetSeat(0, seat)
	case card.Marked:
		s.Marked = 0
		return s.Match.Kick(seat)
	}
	s.Marked = s.Seats[seat].Holder
	return nil
}

// ChangeSides moves the player to the other team, or asks one of its players to swap.
func (s *Session) ChangeSides() error {
	if !s.CanChoose() {
		return nil
	}
	return s.Match.SetSeat(0, s.otherSide())
}

// Rename follows a name as it is typed in the lobby. Call it on every tick.
func (s *Session) Rename(name string) error {
	name = strings.TrimSpace(name)
	if !s.CanChoose() || name == s.name || s.now.Sub(s.renamed) < renameEvery {
		return nil
	}
	s.name, s.renamed = name, s.now
	if name == s.Seats[s.Local[0]].Name {
		return nil
	}
	return s.Match.SetPlayer(0, lockstep.Player{Name: name})
}
