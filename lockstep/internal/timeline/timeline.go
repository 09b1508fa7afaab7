// Package timeline runs a game's frames: it saves states, predicts, rolls back and sorts out events.
package timeline

import "slices"

// A Game is what a timeline runs. W is its whole state; "at a frame" means before that frame runs.
type Game[W any] interface {
	New() *W
	Copy(saved, live *W) error
	Restore(live, saved *W) error
	Step(live *W, frame int, rerun bool) error
	// Checks reports whether Checked wants the state at this frame.
	Checks(w *W, frame int) bool
	// Checked is given such states in order, once they are confirmed.
	Checked(w *W, frame int) error
}

// Counts are a timeline's totals.
type Counts struct{ Steps, Rollbacks, Resimulated, LastRollback int }

// A Position is the live state's frame. It is apart from the timeline so that code which does not know the
// game's types can read it.
type Position struct{ head int }

// Head returns the next frame to run.
func (p *Position) Head() int { return p.head }

// A Timeline is a live state, and the saved states from which it can be run again.
type Timeline[W any] struct {
	Position
	Events Events
	Counts Counts

	game      Game[W]
	live      *W
	confirmed int  // at most head
	atCheck   bool // Checked wants the live state
	checked   int  // the last frame given to Checked
	store     store[W]
}

// New returns a timeline that keeps no states until SetLimits, and runs nothing until Start.
func New[W any](game Game[W], live *W) *Timeline[W] {
	return &Timeline[W]{game: game, live: live}
}

// SetLimits says how many states may be kept, how deep rollbacks usually go, and for how many frames
// checked states stay available. With no states, only confirmed frames may be run.
func (t *Timeline[W]) SetLimits(states, window, keepChecked int) {
	t.store.setLimits(states, window, keepChecked)
}

// SaveSparsely makes later limits save only every second frame of a rollback, for a state whose save costs
// as much as its step.
func (t *Timeline[W]) SaveSparsely() { t.store.leastSpacing = 2 }

// Reserve makes up to that many saved states now, so that no later frame has to.
func (t *Timeline[W]) Reserve(states int) error {
	s := &t.store
	states = min(states, s.limit)
	s.recent = slices.Grow(s.recent, states)
	s.checked = slices.Grow(s.checked, states)
	s.free = slices.Grow(s.free, states)
	for ; s.allocated < states; s.allocated++ {
		s.free = append(s.free, t.game.New())
		if err := t.game.Copy(s.free[len(s.free)-1], t.live); err != nil {
			return err
		}
	}
	return nil
}

// Start declares that the live state is the confirmed state at the frame.
func (t *Timeline[W]) Start(frame int) error {
	t.head = frame
	t.confirmed = frame
	t.checked = frame - 1
	t.store.clear()
	t.store.final = -1
	t.atCheck = t.game.Checks(t.live, frame)
	return t.save()
}

// Settled returns the frame before which everything has run for the last time.
func (t *Timeline[W]) Settled() int { return t.confirmed }

// Spacing returns how many frames may lie between saved states.
func (t *Timeline[W]) Spacing() int { return t.store.spacing }

// Saved returns how many states are allocated.
func (t *Timeline[W]) Saved() int { return t.store.allocated }

// Previous returns the state one frame before the live one, or the live one if that is not kept.
func (t *Timeline[W]) Previous() *W {
	if w := t.store.at(t.head - 1); w != nil {
		return w
	}
	return t.live
}

// Confirmed returns the newest confirmed state that is kept, and its frame.
func (t *Timeline[W]) Confirmed() (*W, int) {
	if len(t.store.recent) == 0 {
		return t.live, t.head
	}
	return t.store.recent[0].state, t.store.recent[0].frame
}

// ConfirmedAt returns the confirmed state at the frame, or nil if it is not kept.
func (t *Timeline[W]) ConfirmedAt(frame int) *W {
	if frame > t.confirmed {
		return nil
	}
	return t.store.at(frame)
}

// Run corrects the frames from changed on, then runs new frames up to target. A correction is always
// finished, so the live state never moves back; new frames stop once budget steps are spent.
func (t *Timeline[W]) Run(changed, confirmed, target, budget int) error {
	reached, settled := t.head, t.confirmed
	if changed < t.head {
		if err := t.rollBack(changed); err != nil {
			return err
		}
	}
	end := max(reached, min(target, t.head+budget))
	for {
		if t.atCheck && t.head <= confirmed {
			if err := t.confirm(t.head); err != nil {
				return err
			}
			if err := t.check(t.live, t.head); err != nil {
				return err
			}
		}
		if t.head == end {
			break
		}
		if t.atCheck || t.head == end-1 || t.head >= confirmed && t.store.isDue(t.head) {
			if err := t.save(); err != nil {
				return err
			}
		}
		if err := t.game.Step(t.live, t.head, t.head < reached); err != nil {
			return err
		}
		t.head++
		t.atCheck = t.game.Checks(t.live, t.head)
		t.Counts.Steps++
	}
	// Horizons come in bursts, so most calls confirm nothing.
	confirmed = min(confirmed, t.head)
	if confirmed <= settled && changed >= reached {
		return nil
	}
	return t.confirm(confirmed)
}

// Finalize says that no cut can undo the log before the frame. Events get their verdicts only then.
func (t *Timeline[W]) Finalize(frame int) {
	frame = min(frame, t.confirmed)
	if frame > t.store.final {
		t.store.final = frame
		t.Events.settle(frame)
	}
}

// Anchor returns the frame of the newest final state that is kept, if one is.
func (t *Timeline[W]) Anchor() (frame int, ok bool) {
	if anchor := t.store.anchor(); anchor != nil {
		return anchor.frame, true
	}
	return 0, false
}

// Rewind goes back to the anchor, which must exist, for a log whose later frames may be different.
func (t *Timeline[W]) Rewind() error {
	anchor := *t.store.anchor()
	t.Events.doubt(anchor.frame)
	if err := t.game.Restore(t.live, anchor.state); err != nil {
		return err
	}
	err := t.Start(anchor.frame)
	t.store.final = anchor.frame
	return err
}

func (t *Timeline[W]) rollBack(frame int) error {
	from := t.store.rewind(frame)
	t.Counts.Rollbacks++
	t.Counts.LastRollback = t.head - from.frame
	t.Counts.Resimulated += t.head - from.frame
	t.head = from.frame
	t.atCheck = from.check
	t.Events.doubt(from.frame)
	return t.game.Restore(t.live, from.state)
}

func (t *Timeline[W]) save() error {
	s := &t.store
	if !s.wants(t.head) {
		return nil
	}
	if len(s.free) == 0 {
		s.makeRoom(t.game)
	}
	return t.game.Copy(s.add(t.head, t.atCheck), t.live)
}

// confirm checks the saved states up to the frame, and lets go of those that no rollback can need.
func (t *Timeline[W]) confirm(frame int) error {
	t.confirmed = max(t.confirmed, frame)
	for _, s := range t.store.recent {
		if s.frame > frame {
			break
		}
		if s.check {
			if err := t.check(s.state, s.frame); err != nil {
				return err
			}
		}
	}
	t.store.advance(frame)
	return nil
}

func (t *Timeline[W]) check(w *W, frame int) error {
	if frame <= t.checked {
		return nil
	}
	t.checked = frame
	return t.game.Checked(w, frame)
}
