package netcode

import "time"

const (
	// untimedSteps serves until a step has been timed, in case it is a heavy one.
	untimedSteps = 8
	// fewestSteps lets even the slowest machine gain on the match.
	fewestSteps = 2
	mostSteps   = 1024
	// fairSample is so many steps that their time is no accident.
	fairSample = 16
	// longestTick keeps a pause in the game's calls from passing for spare time.
	longestTick = 100 * time.Millisecond
)

// budget works out how many steps an Update can afford, from what recent ones cost.
type budget struct {
	frame  time.Duration
	recent [32]tick
	timed  int
}

type tick struct {
	steps int
	busy  time.Duration // in Update
	away  time.Duration // in the game, before that
}

// after notes a tick that ran steps, and returns the budget for the next.
func (b *budget) after(t tick) int {
	t.away = min(t.away, longestTick)
	b.recent[b.timed%len(b.recent)] = t
	b.timed++
	recent := b.recent[:min(b.timed, len(b.recent))]

	var sum, worst tick
	for _, t := range recent {
		sum = tick{sum.steps + t.steps, sum.busy + t.busy, sum.away + t.away}
		if t.steps < fairSample && t.busy*time.Duration(worst.steps) >= worst.busy*time.Duration(t.steps) {
			worst = t
		}
	}
	if len(recent) == 1 {
		return untimedSteps
	}
	// The dearest short tick is left out: it may have met a snapshot, or the scheduler.
	step := max(1, (sum.busy-worst.busy)/time.Duration(sum.steps-worst.steps))
	// A game that calls seldom needs more steps a call. A quarter is left for its drawing.
	spare := max(b.frame, sum.away/time.Duration(len(recent))) * 3 / 4
	return int(min(max(spare/step, fewestSteps), mostSteps))
}
