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

	firstWindow    = 4 * (largestPiece + pieceOverhead)
	smallestWindow = 2 * (smallestPiece + pieceOverhead)
	largestWindow  = laneSpan * largestPiece

	// Random loss says nothing of congestion, so loss counts only above this share. A queue too short to
	// show in the round trip loses more.
	tolerableLoss = 0.15
)

// A window limits the bytes in flight, so that they fill a link without standing in its queue. As in
// LEDBAT, it steers by delay: it grows while the queue is under protocol.QueueTarget, and shrinks above.
// Receipts free the window at the rate of delivery, and so pace the sender.
type window struct {
	size     float64
	inFlight int

	// The lowest of the latest delays is the queue. The rest is jitter.
	delays [32]time.Duration
	count  int
	// calm counts the bytes delivered since the queue was last seen, and starts out high.
	calm  float64
	loss  float64
	cutAt time.Duration
}

func newWindow() window { return window{size: firstWindow, calm: math.Inf(1)} }

// hasRoom reports whether a piece with so much data may go.
func (w *window) hasRoom(data int) bool {
	return w.inFlight == 0 || float64(w.inFlight+data+pieceOverhead) <= w.size
}

// pieceSize returns how much data to put in a piece: what takes protocol.PieceTime to send, or a little
// less, so that whole pieces fill the window.
func (w *window) pieceSize(rtt time.Duration) int {
	most := w.size * float64(protocol.PieceTime) / float64(max(rtt, protocol.PieceTime))
	most = min(max(most, smallestPiece+pieceOverhead), largestPiece+pieceOverhead)
	return max(smallestPiece, int(w.size/math.Ceil(w.size/most))-pieceOverhead)
}

// measure takes by how much a piece's round trip exceeded the path's lowest. Part of that was its own sending.
func (w *window) measure(excess, rtt time.Duration, cost int) {
	sending := min(protocol.PieceTime, time.Duration(float64(rtt)*float64(cost)/w.size))
	w.delays[w.count%len(w.delays)] = excess - sending
	w.count++
}

// queue looks back over half a window of pieces, or a few at least.
func (w *window) queue() time.Duration {
	const fewest = 4
	samples := min(max(fewest, int(w.size)/largestPiece/2), len(w.delays), w.count)
	least := time.Duration(0)
	for i := range samples {
		if delay := w.delays[(w.count-1-i)%len(w.delays)]; i == 0 || delay < least {
			least = delay
		}
	}
	return least
}

// delivered takes pieces that have arrived, before they leave inFlight.
func (w *window) delivered(cost, pieces int, rtt time.Duration) {
	w.loss *= math.Pow(1-lossWeight, float64(pieces))
	queue := w.queue()
	w.calm += float64(cost)
	if queue > protocol.QueueTarget/2 {
		w.calm = 0
	}
	// Over a round trip, this gain would move the queue to its target.
	gain := float64(protocol.QueueTarget-queue) / float64(max(rtt, protocol.PieceTime))
	if w.calm > 4*w.size && w.loss < tolerableLoss {
		gain = 1
	}
	isFull := 2*float64(w.inFlight) >= w.size
	if gain < 0 || isFull {
		w.resize(w.size + float64(cost)*max(-0.5, min(gain, 1)))
	}
}

const lossWeight = 1.0 / 128

// lost takes a piece that has not arrived.
func (w *window) lost(rtt, now time.Duration) {
	w.loss += (1 - w.loss) * lossWeight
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
