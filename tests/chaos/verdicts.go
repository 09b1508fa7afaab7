package chaos

import (
	"time"

	"github.com/instep-netcode/instep/lockstep"
)

// longestVerdict is how long an event may wait for its verdict on a healthy network.
const longestVerdict = 5 * time.Second

// verdicts holds the events that a peer has heard and that have had no verdict, with when it heard them.
type verdicts map[int]time.Duration

// oldest returns for how long the oldest has waited.
func (v verdicts) oldest(now time.Duration) (longest time.Duration) {
	for _, heardAt := range v {
		longest = max(longest, now-heardAt)
	}
	return longest
}

// A moment is a frame of a round, on one side of any split.
type moment struct {
	match, round uint64
	frame        int
}

// judge requires that an event gets one verdict, and that no two peers of a match, even one that is cut
// off, are ever told of different final frames.
func (r *run[R]) judge(p *process[R], event lockstep.Event) {
	if !r.config.Verdicts || event.ID == 0 {
		return
	}
	if _, isOpen := p.verdicts[event.ID]; isOpen == (event.Fate == lockstep.Heard) {
		r.violate(Misjudged, "peer %d is told that event %d is %v, out of turn", p.Config.Self, event.ID, event.Fate)
	}
	if event.Fate == lockstep.Heard {
		p.verdicts[event.ID] = r.room.Now()
		return
	}
	delete(p.verdicts, event.ID)
	b, isBeat := event.Value.(beat)
	if !isBeat || event.Fate != lockstep.Confirmed {
		return
	}
	at := moment{p.Status().Match, b.Round, event.Frame}
	if known, ok := r.finals[at]; ok && known != b.Hash {
		r.violate(Misjudged, "peer %d is told that frame %d is final, but another was told so of a different one", p.Config.Self, event.Frame)
	}
	r.finals[at] = b.Hash
	r.tally["events confirmed"]++
}
