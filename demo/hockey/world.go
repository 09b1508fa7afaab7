package hockey

import (
	"math/rand/v2"

	"github.com/instep-netcode/instep/lockstep/fixed"
)

// Stage is what is happening on the table.
type Stage uint8

// The stages. Mallets move in all of them.
const (
	Countdown Stage = iota
	Rally
	Dead // after a goal or a foul, until the next serve
	Won
)

// Times, in frames.
const (
	Beat      = 40     // one number of the countdown
	ShotClock = 7 * 60 // how long a team may keep the puck in its half
	deadTime  = 70
	maxScore  = 99
)

// MaxSeats is how many mallets a table holds. The tag on World.Mallets repeats it.
const MaxSeats = 16

// World is the whole state of a game.
type World struct {
	Puck    Disc
	Mallets []Mallet `wire:"maxlen=16"` // by seat, and always in pairs
	Score   [2]uint8 `wire:"range=0..99"`
	Rules   Rules
	Stage   Stage `wire:"range=0..3"`
	// Timer counts the frames left of the stage, or of the shot clock in a rally.
	Timer uint16 `wire:"range=0..420"`
	// Holder is the team that has the puck in its half, or will be served it.
	Holder uint8 `wire:"range=0..1"`
	Paused bool
}

// Mallet is a seat's disc, and the bot that stands in while the seat is empty.
type Mallet struct {
	Disc
	Bot Bot
}

// Rules are the settings that a match's creator chooses.
type Rules struct {
	Goals uint8 `wire:"range=0..15"` // needed to win; zero plays for ever
}

// Events that a frame gives. They leave out positions and speeds, so that a
// knock which a rollback shifts a little is still the same knock, heard once.
type (
	// Count is a number of the countdown, and zero for "go".
	Count struct{ Left int }
	// Hit is the puck striking a mallet.
	Hit struct{ Seat int }
	// Bounce is the puck striking the rail.
	Bounce struct{}
	// Goal is a point for a team.
	Goal struct{ Team int }
	// Foul is a team running out of shot clock.
	Foul struct{ Team int }
)

// Team returns the team, 0 or 1, that a seat plays for.
func Team(seat int) int { return seat % 2 }

// Side returns the sign of X in a team's half, as a plain multiplier.
func Side(team int) fixed.Num { return fixed.Num(2*team - 1) }

// Lay sets the table for a new game.
func (w *World) Lay(seats int, rules Rules, rng *rand.Rand) {
	*w = World{Mallets: make([]Mallet, seats+seats%2), Rules: rules, Timer: 3 * Beat, Holder: uint8(rng.IntN(2))}
	for seat := range w.Mallets {
		w.Mallets[seat].Pos = w.home(seat)
	}
	w.serve()
}

// home is where a mallet starts: one in goal, and the rest in rows ahead of it.
func (w *World) home(seat int) fixed.Vec {
	place := fixed.V(66, 0)
	if rank := seat/2 - 1; rank >= 0 {
		place = fixed.V(40+14*(rank/4), [...]int{14, -14, 30, -30}[rank%4])
	}
	return place.Mul(Side(Team(seat)) * fixed.One)
}

func (w *World) serve() {
	w.Puck = Disc{Pos: fixed.Vec{X: Side(int(w.Holder)) * 22 * fixed.One}}
}

// Play runs one frame, with an input for each mallet.
func (w *World) Play(input func(seat int) Input, emit func(event any)) {
	if w.Paused || w.Stage == Won {
		return
	}
	for seat := range w.Mallets {
		w.Mallets[seat].steer(input(seat))
	}
	struck := w.slide(w.Stage == Rally)
	if struck.rail {
		emit(Bounce{})
	}
	for seat := range w.Mallets {
		if struck.mallets>>seat&1 != 0 {
			emit(Hit{Seat: seat})
		}
	}

	if w.Stage == Countdown && w.Timer%Beat == 0 {
		emit(Count{Left: int(w.Timer / Beat)})
	}
	switch {
	case w.Stage == Rally:
		w.referee(emit)
	case w.Timer > 0:
		w.Timer--
	default:
		if w.Stage == Dead {
			w.serve()
		}
		w.Stage, w.Timer = Rally, ShotClock
	}
}

// referee calls goals and fouls. The shot clock also frees a puck that nobody can or will play.
func (w *World) referee(emit func(event any)) {
	if w.Puck.Pos.X*Side(int(w.Holder)) < 0 {
		w.Holder, w.Timer = 1-w.Holder, ShotClock
	}
	switch other := 1 - w.Holder; {
	case w.Puck.Pos.X.Abs() > HalfLength+PuckRadius:
		w.Score[other] = min(w.Score[other]+1, maxScore)
		w.Stage, w.Timer, w.Puck.Vel = Dead, deadTime, fixed.Vec{}
		if w.Score[other] == w.Rules.Goals {
			w.Stage = Won
		}
		emit(Goal{Team: int(other)})
	case w.Timer == 0:
		emit(Foul{Team: int(w.Holder)})
		w.Stage, w.Timer, w.Holder, w.Puck.Vel = Dead, deadTime, other, fixed.Vec{}
	default:
		w.Timer--
	}
}

// Winner returns the team that has won, once the stage is Won.
func (w *World) Winner() int { return int(1 - w.Holder) }

// setPaused stops or resumes play. A rally resumes after a countdown.
func (w *World) setPaused(paused bool) {
	if w.Paused && !paused && w.Stage == Rally {
		w.Stage, w.Timer = Countdown, 3*Beat
	}
	w.Paused = paused
}

// resume calls out a number of the countdown that ends a pause.
func (w *World) resume(left int, emit func(event any)) {
	if !w.Paused {
		return
	}
	w.Paused = left > 0
	if w.Stage == Rally {
		emit(Count{Left: left})
	}
}
