// Package replica is a peer's copy of a match. It keeps the log and the game's state in step while feeds
// replace them, and says how far the log is confirmed and final.
package replica

import (
	"errors"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/desync"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/seating"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/lockstep/internal/timeline"
	"github.com/instep-netcode/instep/lockstep/internal/transfer"
	"github.com/instep-netcode/instep/wire"
)

// A Simulation is the part of sim.Sim that depends on the game's types, without them.
type Simulation interface {
	transfer.Snapshots
	Load(c *sim.Checkpoint, wasWrong bool) error
	Run(final, confirmed, target, budget int) error
	Aim(frame int)
	Anchor() (frame int, ok bool)
	Rewind() error
	Record(before int)
	Tell(value any)
	Evidence(frame int) (desync.Evidence, error)
	Compare(desync.Evidence) wire.Difference

	Number() protocol.RoundFrame
	KeepFrom() int
	Spacing() int
	Touched() bool
	ByInputs() bool
	Rebuilt() float64
	SnapshotRunsGameCode() bool
	Summary() sim.Summary
	Counts() timeline.Counts
	SavedBytes() int
}

// A condition says how the game's state relates to the log.
type condition uint8

const (
	needsSnapshot condition = iota // it is of no use
	current                        // it follows from the log
	cutOff                         // this peer has lost its seat, so only its final frames are certain
	needsRewind                    // the log has been replaced from its anchor on
)

// A Replica is the sink of a peer's feeds. Only Load and Run touch the game's state.
type Replica struct {
	*sim.Common
	Simulation
	// No rollback goes back before Confirmed while this peer stays in the match. No cut can undo what
	// lies before Final.
	Confirmed, Final int
	// KnownStarted says that other peers have shown the first round to have begun, although this peer's
	// game may not have reached it.
	KnownStarted bool
	// Table is who holds the seats at the confirmed frame. It is nil unless the match has guests, and until a
	// feed that has replaced the log has brought one.
	Table *seating.Table

	condition condition
	suspect   bool            // the state may be wrong, so the next feed must bring another
	pending   *sim.Checkpoint // until Load
}

// Started reports whether the first round has begun.
func (r *Replica) Started() bool {
	if r.pending != nil {
		return r.KnownStarted || r.pending.Progress.Round > 0
	}
	return r.KnownStarted || r.Progress().Round > 0
}

// MatchRules returns the match's rules, which the game's state may not have loaded yet.
func (r *Replica) MatchRules() *sim.Rules {
	if r.pending != nil {
		return &r.pending.Rules
	}
	return r.Rules()
}

// Player returns the encoded player of a stream, as the game's state or the one that waits has them.
func (r *Replica) Player(stream int) []byte {
	players, choices := r.Players(), r.Choices()
	if r.pending != nil {
		players, choices = r.pending.Players, &r.pending.Choices
	}
	if seat := choices.Seat(stream); seat >= 0 && seat < len(players) {
		return players[seat].Player
	}
	return nil
}

// IsCurrent reports whether the game's state follows from the log.
func (r *Replica) IsCurrent() bool { return r.condition == current }

// IsRunnable reports whether it does, and no checkpoint waits to replace it.
func (r *Replica) IsRunnable() bool { return r.condition == current && r.pending == nil }

// IsWhole reports whether the state can run and, if it came as a round's inputs, has finished running them.
func (r *Replica) IsWhole() bool { return r.IsRunnable() && r.Rebuilt() == 1 }

// IsPending reports whether Load has anything to do, now or once the log reaches further.
func (r *Replica) IsPending() bool { return r.pending != nil || r.condition == needsRewind }

// IsSnapshotQuicker reports whether the log that waits to be run is too long for the machine. A snapshot
// that holds the round's inputs is never quicker.
func (r *Replica) IsSnapshotQuicker(budget clock.Budget) bool {
	return r.Confirmed-r.Head() > max(protocol.MaxLead/2, protocol.LongestCatchUp*budget.Frames) && !r.ByInputs()
}

// Suspect says that the game's state may be wrong, whatever the log says.
func (r *Replica) Suspect() { r.suspect = true }

// Flush records all that has run for the last time, before the log is given up.
func (r *Replica) Flush() {
	if r.IsRunnable() {
		r.Record(protocol.Never)
	}
}

// CutOff says that this peer has lost its seat. What it has confirmed may not be what the others have.
func (r *Replica) CutOff() {
	r.Flush()
	r.Ends.Drop()
	r.pending = nil
	if r.condition == current {
		r.condition = cutOff
	}
}

// Resumptions returns the frames, best first, from which this peer could go on with the log alone.
func (r *Replica) Resumptions() (offers []protocol.Resumption) {
	if r.condition == needsSnapshot || r.suspect || r.pending != nil {
		return nil
	}
	if r.condition == current {
		offers = append(offers, protocol.Resumption{Frame: r.Confirmed, Digest: r.Log.Digest(r.Confirmed)})
	}
	if frame, ok := r.Anchor(); ok {
		offers = append(offers, protocol.Resumption{Frame: frame, Digest: r.Log.Digest(frame)})
	}
	return offers
}

// Create starts a new match from its first checkpoint.
func (r *Replica) Create(c *sim.Checkpoint) {
	r.Restart(c.Base)
	r.KnownStarted = false
	r.pending = c
}

// Restart gives up the log for one that begins at the base.
func (r *Replica) Restart(base protocol.Base) {
	r.Flush()
	r.Log.Reset(base)
	r.Checksums.ExpectNothing()
	r.Confirmed = base.Frame
	r.Final = 0
	r.Table = nil
	r.condition = needsSnapshot
	r.pending = nil
}

// Resume goes on from one of the Resumptions.
func (r *Replica) Resume(frame int) error {
	if r.condition == current && frame == r.Confirmed {
		return nil
	}
	// The anchor may have moved on since it was offered.
	if anchor, ok := r.Anchor(); !ok || anchor != frame || r.condition == needsSnapshot {
		return ErrMoved
	}
	r.Flush()
	r.Log.Truncate(frame)
	r.Checksums.ExpectNothing()
	r.Confirmed = frame
	r.Final = frame
	r.Table = nil
	r.condition = needsRewind
	return nil
}

// ErrMoved says that a feed has begun at a frame from which this peer can no longer go on. Another may do.
var ErrMoved = errors.New("the state to resume from is no longer kept")

// Frames extends the log, from a frame that it holds, or else from its end if that is -1.
func (r *Replica) Frames(from int, data []byte, unsettled int) error {
	if from < 0 {
		from = r.Log.Complete()
	}
	if from > r.Log.Complete() {
		return ErrMoved
	}
	sum, ok := stream.ReadFramesFrom(r.Log, from, data)
	if !ok {
		return transfer.ErrMalformed
	}
	r.Checksums.Expect(sum)
	r.Confirmed = r.Log.Complete()
	r.Final = max(r.Final, from+stream.CountFrames(data)-unsettled)
	if r.Table != nil {
		r.Table.Follow(r.Log, r.Confirmed)
	}
	return nil
}

// SetTable takes a feed's table, unless this peer has kept its own.
func (r *Replica) SetTable(data []byte) error {
	if r.Table != nil {
		return nil
	}
	table := seating.Decode(data, len(r.Log.Streams))
	if table == nil || table.Frame != r.Confirmed {
		return transfer.ErrMalformed
	}
	r.Table = table
	return nil
}

// Receive keeps a snapshot for Load.
func (r *Replica) Receive(data []byte) error {
	c, err := sim.DecodeCheckpoint(data)
	if err != nil {
		return err
	}
	if len(c.Inputs) != len(r.Log.Streams) {
		return sim.ErrBadSnapshot
	}
	r.pending = c
	return nil
}

// A Jump is a replacement of the game's state.
type Jump struct {
	Frame   int
	IsReset bool // the game had begun to play on the old state
}

// Load replaces the game's state with the one that waits, if its frame is not past the limit. It returns
// nil if it has not. wasWrong says that the old state is being healed.
func (r *Replica) Load(limit int, wasWrong bool) (*Jump, error) {
	c, touched := r.pending, r.Touched()
	if r.condition == needsRewind {
		r.condition = current
		err := r.Rewind()
		return &Jump{r.Head(), touched}, err
	}
	if c.Frame > limit {
		return nil, nil
	}
	r.pending = nil
	if c.Frame < r.Log.First() || c.Digest != r.Log.Digest(c.Frame) {
		return nil, ErrMoved
	}
	r.Flush()
	r.condition = needsSnapshot
	if err := r.Simulation.Load(c, wasWrong); err != nil {
		return nil, err
	}
	r.condition = current
	r.suspect = false
	return &Jump{c.Frame, touched}, nil
}

// Advance runs the game toward the target frame, within the budget.
func (r *Replica) Advance(target int, budget clock.Budget) error {
	if affordable := r.Head() + budget.Frames; affordable < target {
		r.Aim(target)
		target = affordable
	}
	return r.Run(r.Final, r.Confirmed, target, budget.Steps)
}

// trimStride is how many frames go at once, since trimming costs as much as the log is long.
const trimStride = protocol.MaxLead / 4

// IsLong reports whether the log has enough old frames for Trim to do anything.
func (r *Replica) IsLong() bool { return r.Confirmed-protocol.MaxLead-r.Log.First() >= trimStride }

// Trim forgets the actions that nobody can need again. Other parts need the log from the frame on. If the
// game has left so much unrun that the log is too large, the state is given up instead.
func (r *Replica) Trim(needed int) {
	if !r.IsLong() {
		return
	}
	keep := r.Confirmed - protocol.MaxLead
	if r.Log.Size() > protocol.MaxLog {
		r.pending = nil
		r.condition = needsSnapshot
		r.Log.Trim(keep)
		return
	}
	keep = min(keep, needed)
	if r.pending != nil {
		keep = min(keep, r.pending.Frame)
	}
	if r.condition != needsSnapshot {
		keep = min(keep, r.KeepFrom())
	}
	if keep-r.Log.First() < trimStride {
		return
	}
	if r.IsRunnable() {
		r.Record(keep)
	}
	r.Log.Trim(keep)
}
