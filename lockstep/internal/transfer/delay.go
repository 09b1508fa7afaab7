package transfer

import (
	"slices"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/zeebo/xxh3"
)

// A Delay keeps spectators some frames behind, so that they cannot tell a player what the others are doing.
// A new one needs a state that is old enough, so it takes a snapshot now and then, whether any is watching or not.
type Delay struct {
	frames, every int
	start         int // the match's first frame, which gives nothing away
	snapshots     []*snapshot
	sum           stream.Sum
	source        Source
}

// NewDelay returns a delay of so many frames, for a match that starts on a frame.
func NewDelay(frames, frameRate, start int) *Delay {
	const shortestSeconds, snapshotsKept = 5, 4
	return &Delay{frames: frames, every: max(shortestSeconds*frameRate, frames/snapshotsKept), start: start, sum: stream.NoSum}
}

// Limit returns the frame up to which spectators may see a log that is confirmed so far.
func (d *Delay) Limit(confirmed int) int { return max(d.start, confirmed-d.frames) }

// Keep takes a snapshot if one is due. It is given the newest checksum up to the limit.
func (d *Delay) Keep(from Snapshots, source *Source, sum stream.Sum) {
	d.sum = sum
	frame := from.SnapshotFrame(-1)
	if n := len(d.snapshots); n == 0 || frame-d.snapshots[n-1].frame >= d.every {
		// Spectators merely get an older one if this fails.
		if data, err := from.Snapshot(frame); err == nil && len(data) <= protocol.MaxSnapshot {
			d.snapshots = append(d.snapshots, &snapshot{frame: frame, data: data, hash: xxh3.Hash(data)})
		}
	}
	for len(d.snapshots) > 1 && (d.snapshots[1].frame <= d.Limit(source.Confirmed) || d.snapshots[0].frame < source.Log.First()) {
		d.snapshots = slices.Delete(d.snapshots, 0, 1)
	}
}

// KeepFrom returns the earliest frame of the log that a new spectator may need.
func (d *Delay) KeepFrom() int {
	if len(d.snapshots) == 0 {
		return protocol.Never
	}
	return d.snapshots[0].frame
}

// oldEnough returns the snapshot for a new spectator, or nil if there is none yet.
func (d *Delay) oldEnough(source *Source) *snapshot {
	if frame := d.KeepFrom(); frame > d.Limit(source.Confirmed) || frame < source.Log.First() {
		return nil
	}
	return d.snapshots[0]
}

// view returns the source as it stood the delay ago. It is valid until the next call.
func (d *Delay) view(source *Source) *Source {
	limit := d.Limit(source.Confirmed)
	d.source = Source{Log: source.Log, Confirmed: limit, Final: min(limit, source.Final), Sum: d.sum, Roster: source.Roster, Shape: source.Shape}
	return &d.source
}
