package clock

import "time"

const (
	// untimedSteps is the budget before any timing. It allows a rollback, so that reruns get timed too.
	untimedSteps = 8
	// fewestSteps lets even the slowest machine gain on the match.
	fewestSteps = 2
	// MostSteps is the budget of a game whose steps take no time worth counting.
	MostSteps = 1024
	// fairSample is so many steps that their time is no accident.
	fairSample = 16
	// longestAway keeps a pause in the game's calls from passing for spare time.
	longestAway = 100 * time.Millisecond
	samplesKept = 32
)

// A Budget is what one Update may run.
type Budget struct {
	Steps  int // new frames and reruns together
	Frames int // new ones
}

// An Update is what one call ran, and what it cost.
type Update struct {
	Frames, Reruns int
	Busy           time.Duration // in the call
	Away           time.Duration // in the game, before it
}

// A Stopwatch works out a budget from what recent Updates cost. It times reruns apart from new frames,
// since a game that skips its picture on a rerun can afford many more of those.
type Stopwatch struct {
	frames, reruns, away costs
	sinceFrames          int // Updates since one without reruns
}

// After takes an Update that ran something, and returns the budget for the next.
func (s *Stopwatch) After(u Update, period time.Duration) Budget {
	s.away.add(1, min(u.Away, longestAway))
	s.sinceFrames++
	if u.Reruns == 0 {
		s.sinceFrames = 0
	}
	// If every Update has reruns, their mean is all that there is to know of a new frame.
	if u.Reruns == 0 || s.sinceFrames > samplesKept {
		s.frames.add(u.Frames+u.Reruns, u.Busy)
	}
	frame, ok := s.frames.mean()
	if !ok {
		return Budget{untimedSteps, untimedSteps}
	}
	if u.Reruns > 0 {
		s.reruns.add(u.Reruns, max(0, u.Busy-time.Duration(u.Frames)*frame))
	}
	// A game that calls seldom needs more steps a call. A quarter of the time is left for its drawing.
	away, _ := s.away.mean()
	spare := max(period, away) * 3 / 4
	frames := bounded(spare / frame)
	rerun, ok := s.reruns.mean()
	if !ok {
		return Budget{max(frames, untimedSteps), frames}
	}
	return Budget{max(frames, bounded(1+(spare-frame)/rerun)), frames}
}

func bounded(steps time.Duration) int { return int(min(max(steps, fewestSteps), MostSteps)) }

// costs are the latest timings of one kind of step.
type costs struct {
	recent [samplesKept]cost
	count  int
}

type cost struct {
	steps int
	busy  time.Duration
}

func (c *costs) add(steps int, busy time.Duration) {
	c.recent[c.count%len(c.recent)] = cost{steps, busy}
	c.count++
}

// mean leaves out the dearest short timing, which may have met a snapshot or the system's scheduler.
func (c *costs) mean() (time.Duration, bool) {
	if c.count < 2 {
		return 0, false
	}
	var sum, worst cost
	for _, t := range c.recent[:min(c.count, len(c.recent))] {
		sum = cost{sum.steps + t.steps, sum.busy + t.busy}
		if t.steps < fairSample && t.busy*time.Duration(worst.steps) >= worst.busy*time.Duration(t.steps) {
			worst = t
		}
	}
	return max(1, (sum.busy-worst.busy)/time.Duration(sum.steps-worst.steps)), true
}
