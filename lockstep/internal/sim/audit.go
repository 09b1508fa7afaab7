package sim

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/timeline"
	"github.com/instep-netcode/instep/wire"
)

// An auditor runs each frame again in every way that a peer might come to it: after a rollback, after a
// snapshot round trip, and on a second state that has run the same inputs from Init.
type auditor[S, I any] struct {
	keeper               *keeper[S]
	before, after, again wire.Saved[S]

	blank    *S // from which twins are made; nil if they cannot be
	twin     *S
	twinNext int // the round's frame that the twin runs next

	// A graph and its twin may both lead to a global. Libraries keep harmless caches so, and a change may show
	// in the checksum only much later. So the latest changes are remembered, to explain a failure.
	twinHistory *wire.History[S]
	twinSaved   wire.Saved[S]
	shared      []string

	// Of the frame's first run.
	outcome              string
	outcomeSum, stateSum uint64
}

func newAuditor[S, I any](k *keeper[S]) (*auditor[S, I], error) {
	a := &auditor[S, I]{keeper: k}
	if !k.isTree && isBare(reflect.ValueOf(k.live).Elem()) {
		a.blank = new(S)
		*a.blank = *k.live
	}
	if a.blank == nil && !k.isSaved() {
		return nil, errors.New("an Unsaved state can be audited only if it starts with nothing built, and builds itself in Init")
	}
	return a, nil
}

// isBare reports whether a copy of the value would share nothing with it but fields tagged "-".
func isBare(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Struct:
		for f, field := range v.Fields() {
			if f.Tag.Get("wire") != "-" && !isBare(field) {
				return false
			}
		}
		return true
	case reflect.Array:
		for i := range v.Len() {
			if !isBare(v.Index(i)) {
				return false
			}
		}
		return true
	}
	return v.Kind() == reflect.String || v.Kind() <= reflect.Complex128 && v.Kind() != reflect.Uintptr || v.IsZero()
}

// begin makes a twin for a new round.
func (a *auditor[S, I]) begin(setup game.Setup) {
	if a.blank == nil {
		return
	}
	a.twin, a.twinNext = new(S), 0
	*a.twin = *a.blank
	if state, ok := any(a.twin).(initializer); ok {
		state.Init(setup)
	}
	if a.keeper.isSaved() {
		a.twinHistory, _ = wire.NewHistory(a.twin) // it cannot fail, as the live state has one
	}
}

// run steps the live state, and then repeats the frame. Only the first run's events count.
func (a *auditor[S, I]) run(f *Frame[I], step func(*S)) error {
	err := a.runAll(f, step)
	if failure := new(auditFailure); err != nil && !errors.As(err, failure) {
		return fmt.Errorf("frame %d: %w", f.number, err)
	}
	return err
}

func (a *auditor[S, I]) runAll(f *Frame[I], step func(*S)) error {
	k := a.keeper
	if k.isSaved() {
		if err := k.history.Save(&a.before); err != nil {
			return err
		}
	}
	step(k.live)
	a.outcome, a.outcomeSum = describeOutcome(f), outcomeSum(f)
	if !k.isTree {
		a.stateSum = k.checksum()
	}
	events, ended, result := f.events, f.ended, f.result
	f.events, f.rerun, f.shown = nil, true, false
	defer func() { f.events, f.ended, f.result = events, ended, result }()
	if k.isSaved() {
		if err := a.afterRestoring(f, step); err != nil {
			return err
		}
	}
	return a.onTwin(f, step)
}

func (a *auditor[S, I]) afterRestoring(f *Frame[I], step func(*S)) error {
	k := a.keeper
	if err := k.history.Save(&a.after); err != nil {
		return err
	}
	if k.isTree {
		if err := k.history.Exact().Check(k.live); err != nil {
			return err
		}
	}
	if err := k.restore(&a.before); err != nil {
		return err
	}
	if d, differs := a.stepAgain(f, step); differs {
		failure := newAuditFailure(f, d, "after a rollback")
		if k.isTree {
			failure.slices = k.history.Leftovers(&a.before)
		} else {
			failure.hint, failure.suspects = a.explainRollback()
		}
		return failure
	}
	if k.isTree {
		return a.afterSnapshot(f, step)
	}
	return nil
}

func (a *auditor[S, I]) explainRollback() (hint string, suspects []string) {
	history := a.keeper.history
	if history.Save(&a.again) == nil {
		suspects = history.Unrestored(&a.before, &a.after, &a.again)
	}
	if len(suspects) > 0 {
		return "Step changes memory from outside the state, such as a global, so give the state a copy of its own", suspects
	}
	hint = "a rollback does not restore a global, what a closure has captured, or what lies behind a handle such as a reader or a file, " +
		"so keep all that Step changes in fields of your own types"
	return hint + "; " + useStepvet, history.Suspects(&a.before)
}

// useStepvet is the advice for a global to which no field leads, since no save can see it.
const useStepvet = "stepvet finds the globals that Step writes"

func (a *auditor[S, I]) afterSnapshot(f *Frame[I], step func(*S)) error {
	k := a.keeper
	snapshot, err := k.history.Append(nil, &a.before)
	if err != nil {
		return err
	}
	if err := k.decode(snapshot); err != nil {
		return err
	}
	d, differs := a.stepAgain(f, step)
	if !differs {
		// The game goes on in the first run's memory, as a peer would that had loaded no snapshot.
		return k.restore(&a.after)
	}
	failure := newAuditFailure(f, d, "after a snapshot round trip")
	failure.slices = k.history.Leftovers(&a.before)
	failure.suspects = k.history.Suspects(&a.before)
	if len(failure.suspects) > 0 {
		failure.hint = "a snapshot gives pointers new addresses, so if Step compares one with a constant's, list the constants with wire.DefineTable"
	}
	return failure
}

// stepAgain compares another run with the first. The first did not panic, so a panic is one more way to differ,
// and its cause lies in what was not restored.
func (a *auditor[S, I]) stepAgain(f *Frame[I], step func(*S)) (d wire.Difference, differs bool) {
	defer func() {
		if value := recover(); value != nil {
			d = wire.Difference{Path: stepField, A: "fine", B: fmt.Sprintf("a panic (%v)", value)}
			differs = true
		}
	}()
	step(a.keeper.live)
	return a.difference(f)
}

// difference compares the live state with the first run's. Libraries keep addresses and timings that differ
// harmlessly, so for a graph only the checksum decides whether there is one.
func (a *auditor[S, I]) difference(f *Frame[I]) (d wire.Difference, differs bool) {
	k := a.keeper
	if k.isTree {
		d, differs = k.history.Exact().Diff(a.after.State(), k.live)
	} else if sum := k.checksum(); sum != a.stateSum {
		if k.history.Save(&a.again) == nil {
			d, differs = k.history.Diff(&a.after, &a.again)
		}
		if !differs {
			d, differs = a.checksumDifference(sum), true
		}
	}
	if differs {
		return d, true
	}
	return a.outcomeDifference(f)
}

func (a *auditor[S, I]) checksumDifference(sum uint64) wire.Difference {
	return wire.Difference{Path: "Checksum()", A: fmt.Sprintf("%#x", a.stateSum), B: fmt.Sprintf("%#x", sum)}
}

func (a *auditor[S, I]) outcomeDifference(f *Frame[I]) (wire.Difference, bool) {
	if outcomeSum(f) == a.outcomeSum {
		return wire.Difference{}, false
	}
	return wire.Difference{Path: resultField, A: a.outcome, B: describeOutcome(f)}, true
}

// onTwin needs a twin that has run every frame of the round once, which a real rollback spoils.
func (a *auditor[S, I]) onTwin(f *Frame[I], step func(*S)) error {
	if a.twin == nil || a.twinNext != f.Number() {
		a.twin = nil
		return nil
	}
	a.twinNext++
	step(a.twin)
	a.noteSharedChanges()
	twin := keeper[S]{live: a.twin}
	d, differs := a.outcomeDifference(f)
	if sum := twin.checksum(); sum != a.stateSum {
		d, differs = a.checksumDifference(sum), true
		if own, other := a.keeper.description(), twin.description(); own != other {
			d = wire.Difference{Path: describeField, A: own, B: other}
		}
	}
	if !differs {
		return nil
	}
	failure := newAuditFailure(f, d, "on a second state")
	failure.hint = "the two began alike, so Init or Step depends on something outside the state, such as a global, an address or the clock"
	if len(a.shared) == 0 {
		failure.hint += "; " + useStepvet
		return failure
	}
	failure.hint += "; Step has changed memory that both states lead to, and each needs a copy of its own unless that is only a cache"
	failure.suspects = a.shared
	return failure
}

// noteSharedChanges keeps the latest first.
func (a *auditor[S, I]) noteSharedChanges() {
	const most = 4
	if a.twinHistory == nil || a.twinHistory.Save(&a.twinSaved) != nil {
		return
	}
	latest := a.keeper.history.Shared(&a.before, &a.after, &a.twinSaved)
	earlier := slices.DeleteFunc(a.shared, func(name string) bool { return slices.Contains(latest, name) })
	a.shared = slices.Concat(latest, earlier)
	a.shared = a.shared[:min(most, len(a.shared))]
}

// These stand in a desync for what is not a field of the state.
const (
	resultField   = "the round's result"
	describeField = "Describe()"
	stepField     = "Step"
)

func describeResult(ended bool, result wire.Message) string {
	if !ended {
		return "not yet given"
	}
	return fmt.Sprintf("%+v", result)
}

func describeOutcome[I any](f *Frame[I]) string { return describeResult(f.ended, f.result) }

func outcomeSum[I any](f *Frame[I]) uint64 {
	if !f.ended {
		return 0
	}
	return timeline.Digest(f.result)
}

type auditFailure struct {
	game.Desync
	way, hint string
	suspects  []string
	slices    []string // that may have been resliced past their length
}

func newAuditFailure[I any](f *Frame[I], d wire.Difference, way string) auditFailure {
	return auditFailure{Desync: game.Desync{Frame: f.Number(), Seat: -1, Field: d.Path, Here: d.A, There: d.B, Local: true}, way: way}
}

func (a auditFailure) Error() string {
	text := fmt.Sprintf("frame %d: %s is %s at first, and %s when the frame runs again %s", a.Frame, a.Field, a.Here, a.There, a.way)
	if a.hint != "" {
		text += "; " + a.hint
	}
	if len(a.suspects) > 0 {
		text += "; look at " + strings.Join(a.suspects, ", ")
	}
	if len(a.slices) > 0 {
		text += "; " + pastLength + "; look at " + strings.Join(a.slices, ", ")
	}
	return text
}

const pastLength = "a tree keeps no elements past a slice's length, and a snapshot at most 16 MiB of spare capacity, " +
	"so if Step reslices to grow one, set the whole of each new element or use append"

func (a auditFailure) Unwrap() error { return a.Desync }
