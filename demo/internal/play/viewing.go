package play

import (
	"errors"
	"fmt"
	"time"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/replay"
)

const (
	frameTime   = time.Second / FrameRate
	pauseShown  = time.Second     // of a pause, before the rest is skipped
	resultShown = 3 * time.Second // before the next round
	maxSkip     = 600             // frames in one tick, so that a long wait does not freeze the screen
)

// A Viewing plays a recording as a person wants to see it: it skips the waits, and lingers on each result.
type Viewing struct {
	*Replay
	// Rounds are the frames at which the rounds after the first begin.
	Rounds []int

	still  time.Duration // how long the table has been shown at rest
	roster []lockstep.SeatStatus
}

// View opens a recording. Its errors, and those of a Viewing, match ErrRecording.
func View(file []byte) (*Viewing, error) {
	player, err := hockey.OpenReplay(file)
	if err != nil {
		return nil, unplayable(err)
	}
	info, err := replay.Describe(file)
	if err != nil {
		return nil, unplayable(err)
	}
	v := &Viewing{Replay: player, roster: player.Status().Seats}
	for _, round := range info.Rounds {
		if round.From > 0 {
			v.Rounds = append(v.Rounds, round.From)
		}
	}
	return v, nil
}

func unplayable(err error) error {
	if err == nil {
		return nil
	}
	return errors.Join(ErrRecording, err)
}

// rest returns how long to show the table as it is, or zero if it is in play.
func (v *Viewing) rest() time.Duration {
	switch _, world, _ := v.View(); {
	case world.Stage == hockey.Won:
		return resultShown
	case world.Paused:
		return pauseShown
	}
	return 0
}

// Update plays what is due in the elapsed time, and returns its events.
func (v *Viewing) Update(elapsed time.Duration) (events []lockstep.Event, err error) {
	if v.Paused() {
		return nil, nil
	}
	// It moves a frame at a time at most, so as to miss no result.
	frame := time.Duration(float64(frameTime) / v.Speed())
	advance := func(by time.Duration) {
		var heard []lockstep.Event
		heard, err = v.Replay.Update(by)
		events = append(events, heard...)
	}
	if v.rest() == 0 {
		v.still, v.roster = 0, v.Status().Seats
		for ; elapsed > 0 && v.rest() == 0 && err == nil; elapsed -= frame {
			advance(min(elapsed, frame))
		}
		return events, unplayable(err)
	}
	v.still += time.Duration(float64(elapsed) * v.Speed())
	for skipped := 0; skipped < maxSkip && v.rest() > 0 && v.still >= v.rest() && err == nil; skipped++ {
		advance(frame)
	}
	return events, unplayable(err)
}

// Seek moves to a frame.
func (v *Viewing) Seek(frame int) error {
	// The names of a result are those of its last frame of play.
	if err := v.Replay.Seek(frame - 1); err != nil {
		return unplayable(err)
	}
	v.still, v.roster = 0, v.Status().Seats
	return unplayable(v.Replay.Seek(frame))
}

// Seats returns who plays, or after a round's end who played.
func (v *Viewing) Seats() []lockstep.SeatStatus {
	if _, world, _ := v.View(); world.Stage == hockey.Won {
		return v.roster
	}
	return v.Status().Seats
}

// Caption says why the table is still, or which round is beginning.
func (v *Viewing) Caption() string {
	round := v.Status().Round
	switch _, world, _ := v.View(); {
	case world.Stage == hockey.Won:
		return fmt.Sprintf("Round %d: %s", round, Victory(v.roster, world.Winner()))
	case v.Frame() == v.Frames():
		return "The recording ends here."
	case world.Paused:
		return "The players paused here. The wait is skipped."
	case world.Stage == hockey.Countdown && world.Score == [2]uint8{}:
		return fmt.Sprint("Round ", round)
	}
	return ""
}
