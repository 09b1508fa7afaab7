package replay

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
)

// Player plays a replay through the same view and events as a live match. It is not
// safe for concurrent use.
//
// Its frames count from the start of the recording, and run on across rematches.
type Player[S, I any] struct {
	playback *sim.Playback[S, I]
	takes    []take
	cut      bool

	take   int // being played
	at     int // the next frame of its log
	next   int // its next record of frames to feed
	events []lockstep.Event
	err    error // stops play until the next Seek

	rate, speed float64
	paused      bool
	blend       float64 // how far the view has moved from prev to next, up to 1
}

// Open checks a replay file for damage and returns a Player at its first frame.
// State is what the match was created with, and cfg gives the same Game, Version,
// Messages and FrameRate. The Player owns both state and file.
func Open[S, I any, G lockstep.Game[S, I]](file []byte, state G, cfg lockstep.Config) (*Player[S, I], error) {
	records, cut, err := parse(file)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, ErrEmpty
	}
	if records[0].Kind != sim.RecordOpening {
		return nil, fmt.Errorf("%w: it does not say which game it is of", ErrDamaged)
	}
	rate := cmp.Or(cfg.FrameRate, sim.DefaultFrameRate)
	p := &Player[S, I]{cut: cut, rate: float64(rate), speed: 1, blend: 1}
	step := func(state *S, f *sim.Frame[I]) { G(state).Step((*lockstep.Frame[I])(f)) }
	p.playback, err = sim.NewPlayback(state, step, sim.Config{
		Game: cfg.Game, Version: cfg.Version, Messages: cfg.Messages, FrameRate: rate,
		Verdicts: cfg.Verdicts, StateBudget: cfg.StateBudget,
	})
	if err != nil {
		return nil, err
	}
	if versionOf(file) == 1 {
		p.playback.ReadVersion1()
	}
	if err := p.feed(records[0]); err != nil {
		return nil, err
	}
	if p.takes, err = arrange(records[1:], secondsToHeal*rate); err != nil {
		return nil, err
	}
	if err := p.load(0, p.takes[0].marks[0]); err != nil {
		return nil, err
	}
	return p, nil
}

const (
	secondsToHeal = 5 // the longest that a peer plays on, and records, with a wrong state
)

// Frame returns how many of the replay's frames lie behind the view.
func (p *Player[S, I]) Frame() int {
	return p.takes[p.take].offset + p.at - p.takes[p.take].first
}

// Frames returns the replay's length. Play stops when Frame reaches it.
func (p *Player[S, I]) Frames() int { return p.takes[len(p.takes)-1].end() }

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
	if due := elapsed.Seconds() * p.rate * p.speed; due > 0 && elapsed > 0 && !p.paused && p.err == nil {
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
	if status := p.Status(); status.Frame == 0 {
		p.events = append(p.events, lockstep.Event{Value: lockstep.Started{Round: status.Round}})
	}
}

// Seek moves to a frame, or to the nearer end if it lies outside the replay. Events
// on the way are dropped.
func (p *Player[S, I]) Seek(frame int) error {
	frame = max(0, min(frame, p.Frames()))
	index := sort.Search(len(p.takes), func(i int) bool { return p.takes[i].end() >= frame })
	t := &p.takes[index]
	target := t.first + frame - t.offset
	nearest := t.marks[sort.Search(len(t.marks), func(i int) bool { return t.marks[i].state.Frame > target })-1]

	p.blend = 1
	if p.err != nil || index != p.take || p.at > target || p.at < nearest.state.Frame {
		if p.err = p.load(index, nearest); p.err != nil {
			return p.err
		}
	}
	p.err = p.runTo(frame, false)
	return p.err
}

// Verify plays the whole replay against its checksums, and each keyframe against the
// checksum after it. It leaves the Player at the end, or at the fault.
func (p *Player[S, I]) Verify() error {
	p.blend, p.err = 1, p.verify()
	return p.err
}

func (p *Player[S, I]) verify() error {
	for index, t := range p.takes {
		for _, m := range slices.Backward(t.marks) {
			// The first mark comes last, and runs through the whole take.
			until := t.last
			if m.next > 0 && m.next < len(t.frames) {
				until = min(until, t.frames[m.next].Frame)
			}
			if err := p.load(index, m); err != nil {
				return err
			}
			if err := p.runTo(t.offset+until-t.first, false); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Player[S, I]) load(take int, m mark) error {
	if err := p.feed(m.state); err != nil {
		return err
	}
	p.take, p.at, p.next = take, m.state.Frame, m.next
	return nil
}

func (p *Player[S, I]) feed(r sim.Record) error {
	err := p.playback.Feed(r)
	if _, horizon := p.playback.Position(); err == nil && r.Kind != sim.RecordOpening && horizon != r.Frame {
		err = fmt.Errorf("the record for frame %d leads to frame %d", r.Frame, horizon)
	}
	if err != nil && !errors.Is(err, lockstep.ErrMismatch) {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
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
			err = p.feed(t.frames[p.next])
			p.next++
		default:
			events, err = p.playback.Advance(min(frame-p.Frame(), t.last-p.at))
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
