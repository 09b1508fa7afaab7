package lockstep

import "fmt"

// audit steps the game three times from the same state: as it is, after a rollback, and after a snapshot
// round trip. Only the first run's events count.
func (s *simulation[S, I]) audit(w *world[S, I]) error {
	if s.audited[0] == nil {
		s.audited = [2]*S{new(S), new(S)}
	}
	f, before, after := &s.frame, s.audited[0], s.audited[1]
	snapshot, err := s.exact.Append(nil, w.state)
	if err == nil {
		err = s.exact.Copy(before, w.state)
	}
	if err != nil {
		return fmt.Errorf("frame %d: %w", f.number, err)
	}
	s.stepGame(w)
	if err = s.exact.Check(w.state); err == nil {
		err = s.exact.Copy(after, w.state)
	}
	if err != nil {
		return fmt.Errorf("frame %d: %w", f.number, err)
	}

	events := f.events
	f.events, f.rerun = nil, true
	defer func() { f.events = events }()
	for _, way := range []struct {
		name    string
		restore func() error
	}{
		{"a rollback", func() error { return s.restoreState(before) }},
		{"a snapshot round trip", func() error { return s.loadState(snapshot) }},
	} {
		if err := way.restore(); err != nil {
			return fmt.Errorf("frame %d: %w", f.number, err)
		}
		s.stepGame(w)
		if d, differs := s.exact.Diff(after, w.state); differs {
			return auditFailure{Desync{f.number, -1, d.Path, d.A, d.B, true}, way.name}
		}
	}
	return nil
}

type auditFailure struct {
	Desync
	after string
}

func (a auditFailure) Error() string {
	return fmt.Sprintf("frame %d: %s is %s at first, and %s when the frame runs again after %s", a.Frame, a.Field, a.Here, a.There, a.after)
}

func (a auditFailure) Unwrap() error { return a.Desync }
