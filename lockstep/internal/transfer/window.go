package transfer

import (
	"math"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

const (
	// pieceOverhead is roughly what a piece costs besides its data, with WebRTC's headers.
	pieceOverhead = 112
	smallestPiece = 256
	largestPiece  = 1100

	firstWindow    = 2 * (largestPiece + pieceOverhead)
	smallestWindow = 2 * (smallestPiece + pieceOverhead)
	largestWindow  = laneSpan * largestPiece

	// Random loss says nothing of congestion, so loss counts only above this share. A queue too short to
	// show in the round trip loses more.
	tolerableLoss = 0.2
	// probingGain is the growth in a round trip while no queue shows. Doubling would overshoot by a whole
	// round trip of queue, which is more than inputs can bear.
	probingGain = 1.6
	// leastCalm keeps a thin link, whose window is a few pieces, from probing again after a lucky few.
	leastCalm = 32 << 10
)

// A window limits the bytes in flight, so that they fill a link without standing in its queue. Each piece
// that arrives tells how much was in flight when it left, and how long it stood in the queue. From those
// follows the size that would have kept the queue at protocol.QueueTarget. Pieces are paced at a window
// a round trip, which is the rate of delivery.
type window struct {
	size     float64
	inFlight int
	nextAt   time.Duration

	// Jitter only ever adds delay, so the best of the latest samples is the one to believe.
	samples [32]sample
	count   int
	// noise is the usual delay under the smallest load. It is jitter or others' traffic, so sending less
	// would not lessen it.
	noise        time.Duration
	noiseSamples int
	// calm counts the bytes delivered since a queue was last seen, and starts out high.
	calm  float64
	loss  float64
	cutAt time.Duration
}

type sample struct {
	queue time.Duration
	fit   float64
}

func newWindow() window { return window{size: firstWindow, calm: math.Inf(1)} }

// isOpen reports whether a piece may go now.
func (w *window) isOpen(now time.Duration) bool {
	return float64(w.inFlight) < w.size && w.nextAt <= now
}

// pieceSize returns how much data to put in a piece.
func (w *window) pieceSize(rtt time.Duration) int {
	cost := int(w.size * float64(protocol.PieceTime) / float64(max(rtt, time.Millisecond)))
	return min(max(cost-pieceOverhead, smallestPiece), largestPiece)
}

// send takes a piece that leaves, and returns the load under which it does. The next is due when this one
// has had its share of a round trip, counted from the sender's last chance to send at the earliest.
func (w *window) send(cost int, rtt, lastChance time.Duration) (load int) {
	w.inFlight += cost
	w.nextAt = max(w.nextAt, lastChance) + time.Duration(float64(rtt)*float64(cost)/w.size)
	return min(int(w.size), w.inFlight+cost)
}

// measure takes a piece's round trip, by how much that exceeded the path's lowest, the piece's cost, and
// the load under which it left.
func (w *window) measure(rtt, excess time.Duration, cost, load int) {
	if load <= smallestWindow {
		w.noiseSamples = min(w.noiseSamples+1, 4)
		w.noise += (excess - w.noise) / time.Duration(w.noiseSamples)
	}
	excess -= max(0, w.noise-protocol.QueueTarget)
	// Part of the excess was the piece's own sending. That is quicker than the rate of delivery suggests,
	// since inputs share the link.
	sending := min(protocol.PieceTime, rtt*time.Duration(cost)/time.Duration(load))
	// Where pieces are quick to send, inputs can bear more of a queue, which rides out more jitter.
	queue := excess - max(sending/2, protocol.QueueSlack-sending/2)
	gain := min(probingGain, 1+float64(protocol.QueueTarget-queue)/float64(max(rtt, time.Millisecond)))
	if w.calm > max(4*w.size, leastCalm) && queue < protocol.QueueTarget/2 {
		gain = probingGain
	}
	w.samples[w.count%len(w.samples)] = sample{queue, gain * float64(load)}
	w.count++

	best := w.best()
	if best.queue > protocol.QueueTarget/2 {
		w.calm = 0
	}
	if best.queue > protocol.QueueTarget {
		w.resize(min(w.size, best.fit))
	} else if w.loss < tolerableLoss {
		w.resize(max(w.size, best.fit))
	}
}

// best returns the lowest queue and the highest fit in a window of pieces, or a few at least.
func (w *window) best() sample {
	best := sample{queue: time.Hour}
	const fewest = 2
	for i := range min(max(fewest, int(w.size)/largestPiece), len(w.samples), w.count) {
		s := w.samples[(w.count-1-i)%len(w.samples)]
		best = sample{min(best.queue, s.queue), max(best.fit, s.fit)}
	}
	return best
}

// delivered takes pieces that have arrived.
func (w *window) delivered(cost, pieces int) {
	w.inFlight -= cost
	w.calm += float64(cost)
	w.loss *= math.Pow(1-w.lossWeight(), float64(pieces))
}

// lossWeight averages loss over several windows, so that one outage does not pass for a high rate.
func (w *window) lossWeight() float64 { return 1 / max(128, 8*w.size/largestPiece) }

// lost takes a piece that has not arrived.
func (w *window) lost(rtt, now time.Duration) {
	w.loss += (1 - w.loss) * w.lossWeight()
	if w.loss > tolerableLoss && now-w.cutAt > rtt {
		w.cutAt = now
		w.calm = 0
		w.resize(0.7 * w.size)
	}
}

// restart is for a path that has carried nothing for a while, and may now be another.
func (w *window) restart() {
	w.resize(smallestWindow)
	w.calm = math.Inf(1)
}

func (w *window) resize(size float64) { w.size = max(smallestWindow, min(size, largestWindow)) }
