// Package sim runs a game along a log, wherever the log comes from: rounds, checkpoints, audits and
// recording. It is the only part of the engine that knows the game's types.
package sim

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/instep-netcode/instep/lockstep/internal/desync"
	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/schedule"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/lockstep/internal/timeline"
	"github.com/instep-netcode/instep/wire"
)

// A Sim is a game's state, the log that drives it, and the saved states that let it roll back.
type Sim[S, I any] struct {
	Common
	runner[S, I]
	timeline *timeline.Timeline[world[S, I]]
	live     *world[S, I]

	cadence       cadence
	ignoresResult bool // in the checksums that peers compare

	newest        *world[S, I] // the last that was saved
	resized       bool         // the state's size should be measured again
	measuredRound int
	stateSize     int

	// Seeking says that no frame is drawn for now.
	Seeking bool
	aim     int

	// For a state that is no tree.
	archive     archive
	rebuilding  *rebuilding // nil unless the past is being run
	pursuit     pursuit
	healedRound int
}

// A rebuilding is a checkpoint whose state is being made from its round's inputs.
type rebuilding struct {
	*Checkpoint
	wasWrong bool
}

// New returns a simulation that owns the state, and runs nothing until Load.
func New[S, I any](state *S, step func(*S, *Frame[I]), cfg Config) (*Sim[S, I], error) {
	return newSim(state, step, cfg, newKeeper[S])
}

func newSim[S, I any](state *S, step func(*S, *Frame[I]), cfg Config, makeKeeper keeperMaker[S]) (s *Sim[S, I], err error) {
	if state == nil {
		return nil, errors.New("lockstep: the state is nil; pass a pointer to a value, such as &World{}")
	}
	cfg = cfg.withDefaults()
	s = &Sim[S, I]{live: &world[S, I]{state: state}, cadence: cadence{cfg.ChecksumEvery, max(cfg.ChecksumEvery, cfg.halfSecond())}}
	s.Common = Common{Codec: Codec{Messages: cfg.Messages}, cfg: cfg, match: &s.live.matchState, rules: &s.runner.rules}
	s.live.choices = new(Choices)
	s.inputs, err = newInputCodec[I]()
	if err != nil {
		return nil, fmt.Errorf("lockstep: the input: %w", err)
	}
	s.Identity = protocol.Identity{
		Game: cfg.Game, Version: cfg.Version, FrameRate: cfg.FrameRate,
		Input: s.inputs.Fingerprint(), Messages: cfg.Messages.Fingerprint(),
	}
	s.keeper, err = makeKeeper(state, cfg.Unsaved, &s.Identity)
	if err != nil {
		return nil, fmt.Errorf("lockstep: the state: %w", err)
	}
	s.Log = stream.NewLog(s.inputs.layout())
	s.timeline = timeline.New(s, s.live)
	s.timeline.Events.Report = s.report
	s.position = &s.timeline.Position
	s.recording = recording{out: cfg.Recorder, log: s.Log, frameRate: cfg.FrameRate}
	s.log = s.Log
	s.codec = s.Codec
	s.step = step
	s.events = &s.timeline.Events
	s.archive.log = s.Log
	if s.ByInputs() {
		s.timeline.SaveSparsely()
	}
	if cfg.Audit {
		s.auditor, err = newAuditor[S, I](s.keeper)
		if err != nil {
			return nil, fmt.Errorf("lockstep: the state: %w", err)
		}
	}
	return s, nil
}

// Controls returns the way in for the inputs of local players, of whom it has none yet.
func (s *Sim[S, I]) Controls() *Controls[I] {
	return &Controls[I]{Scheduler: schedule.New(s.inputs.splitter()), codec: s.inputs}
}

// ByInputs reports whether the state is a graph or Unsaved. Its snapshots then hold the round's inputs, and
// loading one takes the simulation back to the round's start, from which Run catches up.
func (s *Sim[S, I]) ByInputs() bool { return !s.keeper.isTree }

// Rebuilt returns what share of a loaded snapshot's inputs has been run, from 0 to 1.
func (s *Sim[S, I]) Rebuilt() float64 {
	if s.Head() >= s.past.end {
		return 1
	}
	return float64(s.Head()-s.past.start) / float64(s.past.end-s.past.start)
}

// Load makes a checkpoint the live state, and the log must hold its frame. If the live state was wrong,
// the frames that now run again have had their events. After an error, nothing may run until another
// checkpoint has loaded.
func (s *Sim[S, I]) Load(c *Checkpoint, wasWrong bool) error {
	s.events.Restart(!wasWrong)
	wasLoaded := s.loaded
	s.loaded = false
	start, err := s.startOf(c, wasWrong)
	if err != nil {
		return err
	}
	if err := s.load(s.live, start, wasLoaded); err != nil {
		return err
	}
	s.loaded = true
	s.Log.TakeChanged()
	s.Checksums.Forget()
	if s.rebuilding == nil {
		s.Ends.restart(s.match, wasWrong)
	} else {
		s.Ends.Drop()
	}
	if c.isResumed || c.Snapshot != nil {
		s.recordRestart(c)
	}
	return s.startTimeline(start.Frame)
}

// startOf returns the checkpoint from which the live state sets out for c.
func (s *Sim[S, I]) startOf(c *Checkpoint, wasWrong bool) (start *Checkpoint, err error) {
	s.past, s.rebuilding, s.pursuit = past{}, nil, pursuit{}
	if !s.ByInputs() {
		return c, nil
	}
	if c.isOpening() { // it is its own inputs
		whole := *c
		whole.State, err = c.encode()
		if err != nil {
			return nil, err
		}
		c = &whole
	}
	s.archive.adopt(c)
	s.healedRound = 0
	if wasWrong {
		s.healedRound = c.Progress.Round
	}
	if c.Progress.Round == 0 {
		return c, nil
	}
	s.rebuilding = &rebuilding{c, wasWrong}
	s.pursuit = pursuit{active: true, head: c.Progress.Start, target: c.Frame}
	start, s.past, err = openPast(c, s.inputs.layout())
	return start, err
}

func (s *Sim[S, I]) startTimeline(frame int) error {
	if !s.savesStates() {
		return s.timeline.Start(frame)
	}
	// The state's size is known once it has been saved.
	if s.timeline.Saved() == 0 {
		s.timeline.SetLimits(1, s.cfg.Window, 0)
	}
	if err := s.timeline.Start(frame); err != nil {
		return err
	}
	s.measure()
	if !s.keeper.isTree {
		return nil
	}
	// Small trees are all made now, so that no later frame allocates.
	const reservedBytes = 1 << 20
	return s.timeline.Reserve(reservedBytes / s.stateSize)
}

// savesStates is false for a graph that never predicts, since its saves serve only rollbacks.
func (s *Sim[S, I]) savesStates() bool {
	return s.keeper.isTree || s.keeper.isSaved() && s.cfg.Window > 0
}

// Touched reports whether any round has begun on the live state.
func (s *Sim[S, I]) Touched() bool { return s.keeper.touched }

// Copy saves the live world, which is at the timeline's head. It calls no method of the state in the first
// lobby, where Init has yet to run.
func (s *Sim[S, I]) Copy(saved, live *world[S, I]) (err error) {
	k := s.keeper
	s.newest = saved
	saved.copyMatch(live)
	switch {
	case k.isTree && (live.Round > 0 || !k.hasHooks):
		err = k.history.Save(&saved.saved)
		saved.state = saved.saved.State()
	case k.isTree:
		saved.state = k.first.State()
	case live.Round > 0:
		// A graph has no readable copy from which its checksum could be taken later.
		if s.cadence.checks(&live.Progress, s.Head()) {
			saved.sum = k.checksum()
		}
		err = k.history.Save(&saved.saved)
	}
	return err
}

// measure fits the number of saved states to the budget.
func (s *Sim[S, I]) measure() {
	const spare = 12
	s.resized, s.measuredRound = false, s.newest.Round
	s.stateSize = max(1, s.newest.saved.Size())
	if s.newest.Round == 0 {
		s.stateSize = max(1, s.keeper.first.Size())
	}
	keepChecked := int(protocol.EvidenceLife.Seconds()) * s.cfg.FrameRate
	useful := 2*s.cfg.Window + keepChecked/s.cfg.ChecksumEvery + spare
	// One share of the budget is the initial state's.
	s.timeline.SetLimits(max(1, min(useful, s.cfg.StateBudget/s.stateSize-1)), s.cfg.Window, keepChecked)
}

// Aim says which frame is due, if the next Run is given an earlier target to keep it short.
func (s *Sim[S, I]) Aim(frame int) { s.aim = frame }

// Run corrects what the log has changed, and brings the live state toward the target frame.
// The log is confirmed up to one frame, and final up to an earlier one.
func (s *Sim[S, I]) Run(final, confirmed, target, budget int) error {
	if s.recording.out != nil {
		defer s.recordPanic()
	}
	aim := max(s.aim, target)
	s.aim, s.drawn = 0, aim-1
	if s.Seeking {
		s.drawn = -1
	}
	if err := s.timeline.Run(s.Log.TakeChanged(), confirmed, target, budget); err != nil {
		return err
	}
	s.timeline.Finalize(final)
	if s.newest != nil && (s.resized || s.newest.Round != s.measuredRound) {
		s.measure()
	}
	if s.keeper.isTree {
		return nil
	}
	return s.keepInputs(final, aim)
}

// keepInputs follows each Run of a state that is no tree.
func (s *Sim[S, I]) keepInputs(final, target int) error {
	const secondsARecord = 2
	frame, ok := s.timeline.Anchor()
	if !s.savesStates() {
		frame, ok = min(final, s.timeline.Settled()), true
	}
	if ok && frame-s.archive.needs() >= secondsARecord*s.cfg.FrameRate {
		s.archive.extend(frame)
	}
	if s.pursuit.active && s.pursuit.isHopeless(s.Head(), target, s.cfg.FrameRate) {
		return fmt.Errorf("%w: it is %d frames behind, and not gaining; enter before a round starts", ErrTooSlow, target-s.Head())
	}
	return nil
}

// Number returns the round's next frame to run.
func (s *Sim[S, I]) Number() protocol.RoundFrame { return s.live.number(s.Head()) }

// Spacing returns how many frames may lie between saved states, which a rollback may have to run too.
func (s *Sim[S, I]) Spacing() int { return s.timeline.Spacing() }

// Counts returns the totals of steps and rollbacks.
func (s *Sim[S, I]) Counts() timeline.Counts { return s.timeline.Counts }

// SavedBytes returns the memory that copies of the state take.
func (s *Sim[S, I]) SavedBytes() int { return (s.timeline.Saved() + 1) * s.stateSize }

// View returns the states before and after the newest frame.
func (s *Sim[S, I]) View() (prev, next *S) {
	if before := s.timeline.Previous(); before.Round == s.live.Round && s.keeper.isTree {
		return before.state, s.live.state
	}
	return s.live.state, s.live.state
}

// Confirmed returns the newest confirmed state that is kept. Its frame is -1 unless it is of this round.
// A graph that predicts has only its live state, so then the state is nil.
func (s *Sim[S, I]) Confirmed() (protocol.RoundFrame, *S) {
	w, frame := s.timeline.Confirmed()
	// A game that has just heard of the end must see the state that ended the round, not the one before.
	if !s.live.Running && s.timeline.Settled() >= s.live.end() && s.keeper.isTree {
		w, frame = s.live, s.Head()
	}
	if w.Round == 0 || w.Round != s.live.Round {
		return -1, w.state
	}
	return w.number(frame), w.state
}

// Tell reports one of the engine's events, which no rollback can undo.
func (s *Sim[S, I]) Tell(value any) { s.Report(game.Event{Frame: int(s.Number()), Value: value}) }

func (s *Sim[S, I]) report(e game.Event) {
	if e.Fate == game.Heard || s.cfg.Verdicts {
		s.Report(e)
	}
}

// Checks reports whether Checked wants the state at the frame. The timeline then also saves it.
func (s *Sim[S, I]) Checks(w *world[S, I], frame int) bool {
	if s.rebuilding != nil && frame <= s.past.end {
		return frame == s.past.end
	}
	return s.cadence.checks(&w.Progress, frame)
}

// Checked is given the states that Checks chose, once they are confirmed.
func (s *Sim[S, I]) Checked(w *world[S, I], frame int) error {
	if s.rebuilding != nil {
		s.Ends.restart(&w.matchState, s.rebuilding.wasWrong)
		s.rebuilding, s.past = nil, past{end: s.past.end}
		if !s.cadence.checks(&w.Progress, frame) {
			return nil
		}
	}
	value, err := s.checksum(w)
	if err == nil && s.ByInputs() && frame == w.Start {
		err = s.openArchive(w, frame)
	}
	if err != nil {
		return err
	}
	sum := desync.Checksum{Frame: frame, Round: w.Round, Number: w.number(frame), State: value, Shared: uint32(value)}
	if !w.Running {
		sum.Shared ^= uint32(protocol.Scramble(uint64(w.Length)))
	}
	if !s.ignoresResult {
		sum.Shared ^= w.ResultSum
	}
	compared := s.cadence.compares(&w.Progress, frame)
	s.Checksums.Add(sum, compared)
	if compared {
		s.resized = true
		s.Ends.note(&w.matchState)
		s.record(w, frame)
	}
	return nil
}

func (s *Sim[S, I]) checksum(w *world[S, I]) (uint64, error) {
	if s.keeper.isTree || w == s.live {
		return s.keeper.hash(w.state)
	}
	return w.sum, nil
}

// head needs the log from the frame on. A graph's has its checksum only if the frame is checked.
func (s *Sim[S, I]) head(w *world[S, I], frame int) (head Head, err error) {
	head = Head{Base: s.Log.Base(frame), Rules: *s.Rules(), Progress: w.Progress, Players: w.players, Result: s.Codec.encodeResult(w.result)}
	head.Choices = *w.choices
	head.Rules.Settings = w.choices.current
	if w.Round > 0 && (s.keeper.isTree || s.cadence.checks(&w.Progress, frame)) {
		head.Checksum, err = s.checksum(w)
	}
	return head, err
}

func (s *Sim[S, I]) openArchive(w *world[S, I], frame int) error {
	head, err := s.head(w, frame)
	if err != nil {
		return err
	}
	head.Rules.Settings = nil // the snapshot's own head has them
	data, err := head.encode()
	s.archive.open(frame, data)
	return err
}

// snapshot encodes a world's checkpoint. It needs the log from the frame on.
func (s *Sim[S, I]) snapshot(w *world[S, I], frame int) (data []byte, err error) {
	head, err := s.head(w, frame)
	if err != nil {
		return nil, err
	}
	data, err = head.encode()
	switch {
	case err != nil || w.Round == 0:
		return data, err
	case s.keeper.isTree:
		return s.encodeTree(data, w)
	}
	return s.archive.appendTo(data, frame)
}

// KeepFrom returns the earliest frame of the log that the saved states can need.
func (s *Sim[S, I]) KeepFrom() int {
	frame, ok := s.anchor()
	if !ok {
		_, frame = s.timeline.Confirmed()
	}
	return min(max(frame, s.past.end), s.archive.needs())
}

// Anchor returns the frame to which Rewind can go back, if there is one that the log still holds.
// The log before that frame may then be given up.
func (s *Sim[S, I]) Anchor() (frame int, ok bool) {
	frame, ok = s.anchor()
	if ok {
		s.archive.extend(frame)
	}
	return frame, ok
}

func (s *Sim[S, I]) anchor() (frame int, ok bool) {
	frame, ok = s.timeline.Anchor()
	return frame, ok && s.loaded && frame >= max(s.Log.First(), s.past.end)
}

// Rewind makes the newest final state the live one, for a log that has been replaced from there on.
// Like Load, it is a reset, but events that happen again are not heard again.
func (s *Sim[S, I]) Rewind() error {
	if err := s.timeline.Rewind(); err != nil {
		return err
	}
	s.Log.TakeChanged()
	s.Checksums.Forget()
	s.Ends.restart(s.match, false)
	s.archive.rewind(s.Head())
	s.recordRewind()
	return nil
}

// SnapshotRunsGameCode reports whether taking a snapshot may call a method of the state. If so, it
// must wait for Update, since the game may be drawing that state.
func (s *Sim[S, I]) SnapshotRunsGameCode() bool { return s.match.Round > 0 && s.keeper.hasHooks }

// Record writes the frames that have run for the last time, if the log is about to lose any before the
// given one that are not yet recorded.
func (s *Sim[S, I]) Record(before int) {
	if s.loaded && s.recording.next < before {
		s.recording.frames(s.timeline.Settled())
	}
}

// SnapshotFrame returns the wanted frame if a snapshot of it can be taken, or else the newest that can.
func (s *Sim[S, I]) SnapshotFrame(wanted int) int {
	if s.rebuilding != nil {
		return s.rebuilding.Frame
	}
	if s.keeper.isTree && wanted >= s.Log.First() && s.timeline.ConfirmedAt(wanted) != nil {
		return wanted
	}
	_, frame := s.timeline.Confirmed()
	return max(frame, s.past.end)
}

// Snapshot encodes the checkpoint at a frame that SnapshotFrame has just returned.
func (s *Sim[S, I]) Snapshot(frame int) ([]byte, error) {
	if s.rebuilding != nil {
		data, err := s.rebuilding.encode()
		return append(data, s.rebuilding.State...), err
	}
	w, _ := s.timeline.Confirmed()
	if frame == s.Head() {
		w = s.live
	}
	return s.snapshot(cmp.Or(s.timeline.ConfirmedAt(frame), w), frame)
}

// Evidence returns what this peer has at a frame on which it differs from others. It is empty if that
// state is no longer kept, or is no tree. An error says that the desync cannot be healed.
func (s *Sim[S, I]) Evidence(frame int) (e desync.Evidence, err error) {
	if s.ByInputs() {
		return e, s.checkHealable(frame)
	}
	w := s.timeline.ConfirmedAt(frame)
	if w == nil && frame == s.Head() {
		w = s.live
	}
	if w == nil {
		return e, nil
	}
	e.Result = describeResult(!w.Running, w.result)
	e.State, err = s.encodeTree([]byte{}, w)
	return e, err
}

// checkHealable allows one rerun of the inputs in a round. If that did not help, another would not.
func (s *Sim[S, I]) checkHealable(frame int) error {
	found := game.Desync{Frame: max(0, frame-s.match.Start), Seat: -1, Local: true}
	cause := "running the round's inputs again did not heal it, so Step or Checksum is not deterministic"
	switch {
	case !s.keeper.canBeginAgain():
		cause = "an Unsaved state needs a method Init to be healed"
	case s.healedRound != s.match.Round:
		return nil
	}
	if text := s.keeper.description(); text != "" {
		return fmt.Errorf("%w; %s; at frame %d, %s gives: %s", found, cause, s.Number(), describeField, text)
	}
	return fmt.Errorf("%w; %s", found, cause)
}

// Compare returns the first difference between the evidence and the live state, which must be of the
// same frame. Its Path is empty if none is found.
func (s *Sim[S, I]) Compare(e desync.Evidence) wire.Difference {
	if e.State == nil {
		return wire.Difference{}
	}
	difference := s.keeper.compare(e.State)
	if result := describeResult(!s.match.Running, s.match.result); difference.Path == "" && result != e.Result {
		return wire.Difference{Path: resultField, A: e.Result, B: result}
	}
	return difference
}

// Summary is zero until a checkpoint has loaded.
func (s *Sim[S, I]) Summary() Summary {
	if !s.loaded {
		return Summary{}
	}
	m, number := s.match, int(s.Number())
	summary := Summary{
		Round: m.Round, InRound: s.InRound(), Frame: number, Confirmed: max(0, min(number, s.timeline.Settled()-m.Start)),
		Seats: m.seatsOf(s.shownPlayers()), Players: s.Rules().Players, Lobby: s.Rules().Lobby, Contested: m.Contested, Settings: s.shownSettings(),
	}
	summary.Wants = make([]int, len(m.players))
	for seat, p := range m.players {
		summary.Wants[seat] = seat
		if p.Wants != nil {
			summary.Wants[seat] = *p.Wants
		}
	}
	if !summary.InRound {
		summary.Result = m.result
	}
	return summary
}
