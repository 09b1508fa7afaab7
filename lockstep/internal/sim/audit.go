package sim

import (
	"fmt"

	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/timeline"
	"github.com/instep-netcode/instep/wire"
)

// An auditor runs each frame three times from the same state: as it is, after a rollback, and after a
// snapshot round trip.
type auditor[S, I any] struct {
	keeper        *keeper[S]
	before, after S
}

// run calls step for each of the three. Only the first run's events count.
func (a *auditor[S, I]) run(f *Frame[I], step func()) error {
	k := a.keeper
	snapshot, err := k.encode(nil, k.live)
	if err == nil {
		err = k.save(&a.before)
	}
	if err != nil {
		return fmt.Errorf("frame %d: %w", f.number, err)
	}
	step()
	outcome, sum := describeOutcome(f), outcomeSum(f)
	if err = k.exact.Check(k.live); err == nil {
		err = k.save(&a.after)
	}
	if err != nil {
		return fmt.Errorf("frame %d: %w", f.number, err)
	}

	events := f.events
	f.events = nil
	f.rerun = true
	defer func() { f.events = events }()
	for _, way := range []struct {
		name    string
		restore func() error
	}{
		{"a rollback", func() error { return k.restore(&a.before, true) }},
		{"a snapshot round trip", func() error { return k.decode(snapshot) }},
	} {
		if err := way.restore(); err != nil {
			return fmt.Errorf("frame %d: %w", f.number, err)
		}
		step()
		d, differs := k.exact.Diff(&a.after, k.live)
		if !differs && outcomeSum(f) != sum {
			d = wire.Difference{Path: resultField, A: outcome, B: describeOutcome(f)}
			differs = true
		}
		if differs {
			return auditFailure{game.Desync{Frame: f.Number(), Seat: -1, Field: d.Path, Here: d.A, There: d.B, Local: true}, way.name}
		}
	}
	return nil
}

// resultField stands in a desync for the argument of End, which is not part of the state.
const resultField = "the round's result"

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
	after string
}

func (a auditFailure) Error() string {
	return fmt.Sprintf("frame %d: %s is %s at first, and %s when the frame runs again after %s", a.Frame, a.Field, a.Here, a.There, a.after)
}

func (a auditFailure) Unwrap() error { return a.Desync }
