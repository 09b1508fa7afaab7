// Package workload plays the benchmark match, through the engine's public API,
// and counts what it costs. All counts follow from the seed.
package workload

import (
	"cmp"
	"fmt"
	"math"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
)

// A Workload describes the match.
type Workload struct {
	Link   netsim.Conditions
	Peers  int
	Frames int
	Inputs Inputs
	Config lockstep.Config // FrameRate, Delay, Window and Classic

	// BadLink needs a match with guests, and Kill one with guests and no dedicated host.
	Dedicated bool               // the host is one more peer, with no seat
	BadLink   *netsim.Conditions // of one guest, who is left out of the figures
	Kill      bool               // the first member stops without a word, halfway through

	Drift      float64 // of peer 2's clock; if set, that peer also starts 100 ms early
	TickRate   int     // zero ticks at the engine's deadline
	StateBytes int     // at least 64
	StepBudget int     // zero leaves the default
}

// meshSeats is the most players who are all members.
const meshSeats = 16

func (w Workload) hasGuests() bool { return w.Dedicated || w.Peers > meshSeats }

// A Result gives the figures of one peer, averaged over peers and seeds, from frame 0 on.
// In a match with guests they begin once it has settled.
type Result struct {
	Bytes    float64 `json:"bytes_per_s"`     // of payload to all others, lost packets included
	Messages float64 `json:"messages_per_s"`  // likewise
	Lost     float64 `json:"lost_per_min"`    // stalls, plus net time given up to clock correction
	Resim    float64 `json:"resim_per_s"`     // frames run again
	Lead     float64 `json:"lead_frames"`     // between two peers' first runs of a frame, once settled
	Allocs   float64 `json:"allocs_per_tick"` // of the whole process
	Agree    bool    `json:"agree"`

	BytesIn    float64     `json:"bytes_in_per_s"`     // of payload that arrived
	MessagesIn float64     `json:"messages_in_per_s"`  // likewise
	Busiest    float64     `json:"busiest_kbit_per_s"` // the highest upload of any peer, with WebRTC's headers and acknowledgements
	Guests     GuestResult `json:"guests,omitzero"`

	Stalls       float64 `json:"-"` // a minute, as the engine counts them
	Delay        float64 `json:"-"` // frames from Update to Step, as seen
	Resets       float64 `json:"-"` // in the whole match
	Disagreement error   `json:"-"` // why Agree is false
}

func (r Result) String() string {
	text := fmt.Sprintf("bytes/s %.1f  messages/s %.2f  lost/min %.2f  stalls/min %.2f  resim/s %.2f  lead %.3f  delay %.2f  resets %.2f  allocs/tick %.4f  agree %t",
		r.Bytes, r.Messages, r.Lost, r.Stalls, r.Resim, r.Lead, r.Delay, r.Resets, r.Allocs, r.Agree)
	text += fmt.Sprintf("\nin: bytes/s %.1f  messages/s %.2f  busiest upload kbit/s %.1f", r.BytesIn, r.MessagesIn, r.Busiest)
	if r.Guests != (GuestResult{}) {
		text += "\n" + r.Guests.String()
	}
	return text
}

func (r *Result) figures() []*float64 {
	return append(r.Guests.figures(), &r.BytesIn, &r.MessagesIn, &r.Busiest,
		&r.Bytes, &r.Messages, &r.Lost, &r.Resim, &r.Lead, &r.Allocs, &r.Stalls, &r.Delay, &r.Resets)
}

func mean(results []Result) Result {
	var sum Result
	for _, r := range results {
		for i, figure := range r.figures() {
			*sum.figures()[i] += *figure / float64(len(results))
		}
		sum.Disagreement = cmp.Or(sum.Disagreement, r.Disagreement)
	}
	return sum
}

// Run plays the match once for each of some consecutive seeds.
func (w Workload) Run(firstSeed uint64, seeds int) (Result, error) {
	switch {
	case w.Peers < 1 || w.Peers > lockstep.MaxSeats:
		return Result{}, fmt.Errorf("%d peers: want 1 to %d", w.Peers, lockstep.MaxSeats)
	case w.BadLink != nil && (!w.hasGuests() || w.Peers < 2):
		return Result{}, fmt.Errorf("a bad link is for one guest among others: want over %d peers, or two and a dedicated host", meshSeats)
	case w.Kill && (!w.hasGuests() || w.Dedicated):
		return Result{}, fmt.Errorf("only a member with guests can be killed: want over %d peers and no dedicated host", meshSeats)
	case w.Frames < 2 || w.Frames > 1_000_000:
		return Result{}, fmt.Errorf("%d frames: want 2 to 1,000,000", w.Frames)
	case w.StateBytes > 1<<28:
		return Result{}, fmt.Errorf("a state of %d bytes: want at most 256 MB", w.StateBytes)
	case math.IsNaN(w.Drift) || math.Abs(w.Drift) > 0.5:
		return Result{}, fmt.Errorf("a drift of %g: want -0.5 to 0.5, where 0.01 is 1%% fast", w.Drift)
	}
	play := measure[keys]
	if w.Inputs.gamepad {
		play = measure[gamepad]
	}
	var results []Result
	for i := range uint64(seeds) {
		result, err := play(w, firstSeed+i)
		if err != nil {
			return Result{}, fmt.Errorf("seed %d: %w", firstSeed+i, err)
		}
		results = append(results, result)
	}
	result := mean(results)
	for _, figure := range result.figures() {
		*figure = math.Round(*figure*1e4) / 1e4
	}
	result.Agree = result.Disagreement == nil
	return result, nil
}
