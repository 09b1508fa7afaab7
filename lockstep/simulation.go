package lockstep

import (
	"errors"
	"fmt"

	"github.com/instep-netcode/instep/lockstep/internal/feed"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/lockstep/internal/timeline"
	"github.com/instep-netcode/instep/wire"
)

// A simulation runs a game along a log, wherever the log comes from. It is the timeline's Game.
type simulation[S, I any] struct {
	cfg             Config
	identity        identity
	restored        func() // the live state's hook
	step            func(*S, *Frame[I])
	inputs          *wire.Codec[I]
	fields          []stream.Field
	comparableInput bool           // equal inputs have equal encodings
	exact           *wire.Exact[S] // nil if the state is Unsaved
	initial         *S             // likewise

	compareEvery int // frames

	rules    rules
	settings wire.Message
	log      *stream.Log
	timeline *timeline.Timeline[world[S, I]]
	live     *world[S, I]
	frame    Frame[I]
	probe    I // scratch
	mail     mailbox
	sums     sums
	recorder recorder

	loaded                            bool // the timeline has a state of some match
	touched                           bool // the live state is no longer the initial one
	resized                           bool // the state's size should be measured again
	stateSize, lookedAtSize, nextLook int

	ends      []roundEnd // confirmed, and not yet announced
	announced int        // the last round whose end was
	audited   [2]*S
}

func newSimulation[S, I any, G Game[S, I]](state G, cfg Config) (s *simulation[S, I], err error) {
	if state == nil {
		return nil, errors.New("lockstep: the state is nil; pass a pointer to a value, such as &World{}")
	}
	s = &simulation[S, I]{step: func(state *S, f *Frame[I]) { G(state).Step(f) }}
	s.live = &world[S, I]{state: state, sitters: new(sitters)}
	s.restored = func() {}
	if game, ok := any(state).(interface{ Restored() }); ok {
		s.restored = game.Restored
	}
	s.timeline = timeline.New(s, s.live)
	s.timeline.Events.Report, s.sums.shared = s.report, feed.NoSum
	if s.cfg, err = cfg.withDefaults(); err != nil {
		return nil, err
	}
	s.compareEvery = max(s.cfg.ChecksumEvery, s.cfg.halfSecond())
	if err = s.describeInput(); err != nil {
		return nil, fmt.Errorf("lockstep: the input: %w", err)
	}
	if err = s.describeState(); err != nil {
		return nil, fmt.Errorf("lockstep: the state: %w", err)
	}
	s.identity.Game, s.identity.Version, s.identity.FrameRate = s.cfg.Game, s.cfg.Version, s.cfg.FrameRate
	s.identity.Input, s.identity.Messages = s.inputs.Fingerprint(), s.cfg.Messages.Fingerprint()
	return s, nil
}

type checksummer interface{ Checksum() uint64 }

func (s *simulation[S, I]) describeState() (err error) {
	state := s.live.state
	if s.cfg.Unsaved {
		if _, ok := any(state).(checksummer); !ok {
			return fmt.Errorf("with Unsaved, %T needs a method Checksum() uint64", state)
		}
	} else {
		if s.exact, err = wire.ExactFor[S](); err != nil {
			return err
		}
		s.identity.State, s.initial = s.exact.Fingerprint(), new(S)
		if err = s.exact.CheckSharing(state); err != nil {
			return err
		}
		if err = s.exact.Copy(s.initial, state); err != nil {
			return err
		}
	}
	s.identity.Initial, err = s.hash(state)
	return err
}

func (s *simulation[S, I]) hash(state *S) (uint64, error) {
	if s.exact == nil {
		return any(state).(checksummer).Checksum(), nil
	}
	return s.exact.Hash(state)
}

// begin starts the timeline from the live world, which is the confirmed one at the frame.
func (s *simulation[S, I]) begin(frame int) error {
	s.loaded, s.ends = true, nil
	s.log.TakeChanged()
	s.sums.forget()
	s.measure()
	const reservedBytes = 1 << 20
	if err := s.timeline.Reserve(reservedBytes / max(1, s.stateSize)); err != nil {
		return err
	}
	return s.timeline.Start(frame)
}

// measure fits the number of saved states to the budget.
func (s *simulation[S, I]) measure() {
	const evidenceSeconds, spare = 2, 12
	if s.resized = false; s.exact == nil {
		return
	}
	s.stateSize = max(1, s.exact.Size(s.live.state))
	keepChecked := evidenceSeconds * s.cfg.FrameRate
	useful := 2*s.cfg.Window + keepChecked/s.cfg.ChecksumEvery + spare
	// One share of the budget is the initial state's.
	s.timeline.SetLimits(max(1, min(useful, s.cfg.StateBudget/s.stateSize-1)), s.cfg.Window, keepChecked)
}

// run brings the live world toward the target frame.
func (s *simulation[S, I]) run(confirmed, target, budget int) error {
	if err := s.timeline.Run(s.log.TakeChanged(), confirmed, target, budget); err != nil {
		return err
	}
	if !s.resized {
		return nil
	}
	// Looking for shared pointers is slow, so it is done seldom, and only for a state that changes shape.
	const secondsALook = 10
	if s.measure(); s.stateSize == s.lookedAtSize || s.timeline.Head() < s.nextLook {
		return nil
	}
	s.lookedAtSize, s.nextLook = s.stateSize, s.timeline.Head()+secondsALook*s.cfg.FrameRate
	return s.exact.CheckSharing(s.live.state)
}

func (s *simulation[S, I]) view() (prev, next *S) {
	if before := s.timeline.Previous(); before.Round == s.live.Round {
		return before.state, s.live.state
	}
	return s.live.state, s.live.state
}

// number returns the next frame of the round.
func (s *simulation[S, I]) number() int { return s.live.number(s.timeline.Head()) }

// tell reports a final event.
func (s *simulation[S, I]) tell(value any) { s.mail.add(Event{Frame: s.number(), Value: value}) }

func (s *simulation[S, I]) report(e timeline.Event, fate timeline.Fate) {
	if fate == timeline.Heard || s.cfg.Verdicts {
		s.mail.add(Event{e.Label, e.Value, Fate(fate), e.ID})
	}
}

// A roundEnd is a confirmed end, which may have to wait for the other peers.
type roundEnd struct {
	round, last int
	after       int // the log frame that follows the last
	ended       Ended
}

// noteEnd is given confirmed worlds.
func (s *simulation[S, I]) noteEnd(w *world[S, I]) {
	if !w.Running && w.Round > s.announced && (len(s.ends) == 0 || s.ends[len(s.ends)-1].round < w.Round) {
		s.ends = append(s.ends, roundEnd{w.Round, w.Length - 1, w.Start + w.Length, Ended{w.result, w.Contested}})
	}
}

// announceEnd reports the oldest confirmed end.
func (s *simulation[S, I]) announceEnd() {
	s.mail.add(Event{Frame: s.ends[0].last, Value: s.ends[0].ended})
	s.announced, s.ends = s.ends[0].round, s.ends[1:]
}

func (s *simulation[S, I]) New() *world[S, I] { return &world[S, I]{state: new(S)} }

func (s *simulation[S, I]) Copy(saved, live *world[S, I]) error {
	saved.copyAround(live)
	return s.exact.Copy(saved.state, live.state)
}

func (s *simulation[S, I]) Restore(live, saved *world[S, I]) error {
	if live.copyAround(saved); saved.Round == 0 {
		return s.exact.Restore(live.state, saved.state) // Restored may count on Init having run
	}
	return s.restoreState(saved.state)
}

func (w *world[S, I]) copyAround(from *world[S, I]) {
	w.inputs, w.progress, w.sitters, w.result = append(w.inputs[:0], from.inputs...), from.progress, from.sitters, from.result
}

func (s *simulation[S, I]) restoreState(saved *S) error {
	err := s.exact.Restore(s.live.state, saved)
	if err == nil {
		s.restored()
	}
	return err
}

func (s *simulation[S, I]) Checks(w *world[S, I], frame int) bool {
	return s.compares(w, frame) || s.cfg.ChecksumEvery < s.compareEvery && w.Running && (frame-w.Start)%s.cfg.ChecksumEvery == 0
}

// compares reports whether peers compare their checksums of this frame. They go on after the end, in case
// they differ on when that was.
func (s *simulation[S, I]) compares(w *world[S, I], frame int) bool {
	return w.Round > 0 && ((frame-w.Start)%s.compareEvery == 0 || !w.Running && frame == w.Start+w.Length)
}

func (s *simulation[S, I]) Checked(w *world[S, I], frame int) error {
	value, err := s.hash(w.state)
	if err != nil {
		return err
	}
	own := sum{frame, w.Round, w.number(frame), value, uint32(value)}
	if !w.Running {
		own.shared ^= uint32(scramble(uint64(w.Length)))
	}
	s.sums.add(own)
	if s.compares(w, frame) {
		s.sums.shared, s.resized = feed.Sum{Frame: frame, Value: own.shared}, true
		s.noteEnd(w)
		s.recordAt(w, frame)
	}
	return nil
}
