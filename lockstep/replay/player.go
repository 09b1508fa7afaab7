package replay

import (
	"errors"
	"math"
	"sort"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
)

// Player plays a replay through the same view and events as a live match. It is not
// safe for concurrent use.
//
// Its frames count from the start of the recording, and run on across rematches. If the
// game panicked while it was recorded, Step is given the same frame, and the panic is not caught.
type Player[S, I any] struct {
	*index
	playback *sim.Playback[S, I]
	entries  [][]mark // of each take, the marks from which play can start

	take   int // being played
	at     int // the next frame of its log
	next   int // its next record of frames to feed
	events []lockstep.Event
	err    error // stops play until the next Seek

	speed  float64
	paused bool
	blend  float64 // how far the view has moved from prev to next, up to 1
}

// Frame returns how many of the replay's frames lie behind the view.
func (p *Player[S, I]) Frame() int { return p.takes[p.take].place(p.at) }

// Frames returns the replay's length. Play stops when Frame reaches it.
func (p *Player[S, I]) Frames() int { return p.frames() }

// Truncated reports whether the file ends partway through a record, as after a
// crash. What comes before that plays as usual.
func (p *Player[S, I]) Truncated() bool { return p.cut }

// Status describes the match at the current frame: its seats, round and result.
func (p *Player[S, I]) Status() lockstep.Status {
	s := p.playback.Summary()
	status := lockstep.Status{
		Phase: lockstep.Running, Spectating: true, Round: s.Round, Frame: s.Frame, Confirmed: s.Confirmed,
		Players: s.Players, Lobby: s.Lobby, Settings: s.Settings, Result: s.Result, Contested: s.Contested,
	}
	if s.Round == 0 {
		status.Phase = lockstep.InLobby
	} else if !s.InRound {
		status.Phase = lockstep.Over
	}
	for _, seat := range s.Seats {
		status.Seats = append(status.Seats, lockstep.SeatStatus{SeatInfo: seat})
	}
	return status
}

// Paused reports whether Update holds still.
func (p *Player[S, I]) Paused() bool { return p.paused }

// SetPaused stops or resumes Update. Seek works either way.
func (p *Player[S, I]) SetPaused(paused bool) { p.paused = paused }

// Speed returns the multiple of real time at which Update plays.
func (p *Player[S, I]) Speed() float64 { return p.speed }

// SetSpeed sets that multiple. A speed that is not positive holds still; to go
// backward, Seek.
func (p *Player[S, I]) SetSpeed(speed float64) { p.speed = speed }

// View returns two neighbouring states, and how far to blend from one to the other.
// They are read-only, and valid until the Player next moves.
func (p *Player[S, I]) View() (prev, next *S, t float64) {
	prev, next = p.playback.View()
	return prev, next, p.blend
}

// Update plays the frames that fall due in the elapsed time and returns their events,
// which are valid until the Player next moves. If the game no longer computes what
// was recorded, the error is [lockstep.ErrDesync], and play stops until a Seek.
func (p *Player[S, I]) Update(elapsed time.Duration) ([]lockstep.Event, error) {
	p.events = p.events[:0]
	if due := elapsed.Seconds() * float64(p.opening.FrameRate) * p.speed; due > 0 && elapsed > 0 && !p.paused && p.err == nil {
		frame := p.Frame()
		blend := min(p.blend+due, float64(p.Frames()-frame+1))
		whole := math.Ceil(blend) - 1
		p.blend = blend - whole
		if frame == 0 && whole > 0 {
			p.announceStart()
		}
		p.err = p.runTo(frame+int(whole), true)
	}
	return p.events, p.err
}

// announceStart gives the one event that comes before a recording's first state.
func (p *Player[S, I]) announceStart() {
	if status := p.Status(); status.Frame == 0 && status.Round > 0 {
		p.events = append(p.events, lockstep.Event{Value: lockstep.Started{Round: status.Round}})
	}
}

// Seek moves to a frame, or to the nearer end if it lies outside the replay. Events
// on the way are dropped.
func (p *Player[S, I]) Seek(frame int) error {
	frame = max(0, min(frame, p.Frames()))
	take := sort.Search(len(p.takes), func(i int) bool { return p.takes[i].end() >= frame })
	t := &p.takes[take]
	target := t.first + frame - t.offset
	entries := p.entries[take]
	nearest := entries[sort.Search(len(entries), func(i int) bool { return entries[i].Frame > target })-1]

	p.blend = 1
	if p.err != nil || take != p.take || p.at > target || p.at < nearest.Frame {
		p.err = p.load(take, nearest)
		if p.err != nil {
			return p.err
		}
	}
	p.err = p.runTo(frame, false)
	return p.err
}

// Verify plays the whole replay against its checksums and results, and each keyframe
// against the checksum after it. It leaves the Player at the end, or at the fault.
func (p *Player[S, I]) Verify() error {
	p.blend, p.err = 1, nil
	for take := 0; take < len(p.takes) && p.err == nil; take++ {
		p.err = p.verifyKeyframes(take)
		if p.err == nil {
			p.err = p.verifyRun(take)
		}
	}
	return p.err
}

func (p *Player[S, I]) verifyKeyframes(take int) error {
	t := &p.takes[take]
	for _, m := range p.entries[take][1:] {
		until := t.last
		if m.next < len(t.frames) {
			until = min(until, t.frames[m.next].Frame)
		}
		if err := p.load(take, m); err != nil {
			return err
		}
		if err := p.runTo(t.place(until), false); err != nil {
			return err
		}
	}
	return nil
}

func (p *Player[S, I]) verifyRun(take int) error {
	t := &p.takes[take]
	if err := p.load(take, t.marks[0]); err != nil {
		return err
	}
	for _, m := range t.marks {
		if m.Progress.Running || m.Frame > t.trusted {
			continue
		}
		if err := p.runTo(t.place(m.Frame), false); err != nil {
			return err
		}
		if err := p.playback.CheckResult(m.Checkpoint); err != nil {
			return err
		}
	}
	return p.runTo(t.end(), false)
}

func (p *Player[S, I]) load(take int, m mark) error {
	err := p.playback.Load(m.Checkpoint)
	switch {
	case err == nil:
		p.take, p.at, p.next = take, m.Frame, m.next
	case errors.Is(err, sim.ErrBadSnapshot) && !errors.Is(err, lockstep.ErrMismatch):
		return damaged(err)
	}
	return err
}

func (p *Player[S, I]) runTo(frame int, hear bool) error {
	for p.Frame() < frame {
		t := &p.takes[p.take]
		var events []lockstep.Event
		var err error
		switch _, horizon := p.playback.Position(); p.at {
		case t.last:
			err = p.load(p.take+1, p.takes[p.take+1].marks[0])
			events = []lockstep.Event{{Frame: p.playback.Summary().Frame, Value: lockstep.Reset{}}}
		case horizon:
			if err := p.playback.Extend(t.frames[p.next]); err != nil {
				return damaged(err)
			}
			p.next++
		default:
			events, err = p.playback.Advance(min(frame-p.Frame(), t.last-p.at), !hear)
			p.at, _ = p.playback.Position()
			if horizon > t.trusted && errors.Is(err, lockstep.ErrDesync) {
				err = nil
			}
		}
		if hear {
			p.events = append(p.events, events...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
