package transfer

import (
	"cmp"
	"math"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

const (
	// pieceOverhead is roughly what a piece costs besides its data, with WebRTC's headers.
	pieceOverhead = 112
	smallestPiece = 256
	largestPiece  = 1100

	// firstPieces leave in one burst, and the time that it takes tells the rate of the link.
	firstPieces = 2
	firstWindow = firstPieces * (largestPiece + pieceOverhead)
	// largestLeap bounds the window that follows from that burst, since a shaper may let a burst through
	// far faster than its rate.
	largestLeap = 16 * (largestPiece + pieceOverhead)
	// longestLeap is the longest that such a window may hold up inputs. With a heartbeat's pause on top, it
	// must not get this member suspected.
	longestLeap    = protocol.SuspectAfter / 2
	smallestWindow = 2 * (smallestPiece + pieceOverhead)
	largestWindow  = laneSpan * largestPiece

	// Random loss says nothing of congestion, so loss counts only above this share. A queue too short to
	// show in the round trip loses more.
	tolerableLoss = 0.2
	// probingGain is the growth in a round trip while no queue shows. Doubling would overshoot by a whole
	// round trip of queue, which is more than inputs can bear.
	probingGain = 1.5
	// leastCalm keeps a thin link, whose window is a few pieces, from probing again after a lucky few.
	leastCalm = 32 << 10
	// If samples differ by more than heavyJitter from one to the next, a single one says nothing of the queue.
	// The best of jitterySamples is believed then, however small the window.
	heavyJitter    = 18 * time.Millisecond
	jitterySamples = 8
)

// A window limits the bytes in flight, so that they fill a link without standing in its queue. Each piece
// that arrives tells how much was in flight when it left, and how long it stood in the queue. From those
// follows the size that would have kept the queue at protocol.QueueTarget. Pieces are paced at a window
// a round trip, which is the rate of delivery.
type window struct {
	// carriesInputs says that other members wait for what else goes on this link.
	carriesInputs bool

	size     float64
	inFlight int
	nextAt   time.Duration
	// rtt is the round trip for pacing. It is a slow average, or the rate would swing with the queue.
	rtt time.Duration
	// burst counts the bytes that left at burstAt.
	burst   int
	burstAt time.Duration

	// Jitter only ever adds delay, so the best of the latest samples is the one to believe.
	samples [32]sample
	count   int
	jitter  time.Duration // the usual difference between one sample's queue and the next's
	// noise is the usual delay under the smallest load. It is jitter or others' traffic, so sending less
	// would not lessen it.
	noise        time.Duration
	noiseSamples int
	// calm counts the bytes delivered since a queue was last seen, and starts out high.
	calm  float64
	loss  float64
	cutAt time.Duration
}

// A load is what a piece had ahead of it when it left. Both counts of bytes include the piece.
type load struct {
	inFlight int
	burst    int // those that left at the same instant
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

// rate returns the bytes a second at which pieces are paced. The guess at the round trip serves until
// one has been measured.
func (w *window) rate(guess time.Duration) float64 {
	return w.size / max(cmp.Or(w.rtt, guess), time.Millisecond).Seconds()
}

// pieceSize returns how much data to put in a piece.
func (w *window) pieceSize(guess time.Duration) int {
	if w.count == 0 && w.size >= firstWindow {
		return largestPiece
	}
	return min(max(int(w.rate(guess)*protocol.PieceTime.Seconds()), smallestPiece), largestPiece)
}

// send takes a piece that leaves, and returns the load under which it does. The next is due when this one
// has had its share of a round trip, counted from the sender's last chance to send at the earliest.
func (w *window) send(cost int, guess, lastChance, now time.Duration) load {
	if now != w.burstAt {
		w.burst = 0
		w.burstAt = now
	}
	w.burst += cost
	w.inFlight += cost
	// The first burst is not paced.
	if w.count > 0 {
		w.nextAt = max(w.nextAt, lastChance) + scale(time.Second, float64(cost)/w.rate(guess))
	}
	return load{inFlight: min(int(w.size), w.inFlight+cost), burst: w.burst}
}

// postpone moves the next piece, to earlier if the delay is negative.
func (w *window) postpone(delay time.Duration) { w.nextAt += delay }

// measure takes a piece's round trip, by how much that exceeded the path's lowest, the piece's cost, and
// the load under which it left.
func (w *window) measure(rtt, excess time.Duration, cost int, l load) {
	floor := rtt - excess
	// A long queue is soon gone, and must not slow the pace after that.
	usual := min(rtt, floor+2*protocol.PieceTime)
	w.rtt = cmp.Or(w.rtt, usual)
	w.rtt += (usual - w.rtt) / 20

	isFirstBurst := w.count <= firstPieces && l.burst > largestPiece
	if isFirstBurst && excess >= protocol.PieceTime {
		w.startThin(burstRate(l.burst, excess), floor)
		return
	}
	if isFirstBurst && l.burst >= firstWindow {
		leap := min(largestLeap, burstRate(l.burst, excess)*floor.Seconds())
		// The floor may itself be a queue, as while a link is set up. The burst may then have needed the whole round trip.
		if w.carriesInputs {
			leap = min(leap, burstRate(l.burst, rtt)*longestLeap.Seconds())
		}
		w.resize(max(w.size, leap))
	}

	if l.inFlight <= smallestWindow {
		w.noiseSamples = min(w.noiseSamples+1, 4)
		w.noise += (excess - w.noise) / time.Duration(w.noiseSamples)
	}
	harmless := max(0, w.noise-protocol.QueueTarget)
	// Even the best of several samples lies about one step of jitter above the floor.
	if w.isJittery() {
		harmless = max(harmless, w.jitter)
	}
	excess -= harmless
	// Part of the excess was the piece's own sending, headers and all. That is quicker than the rate of
	// delivery suggests, since inputs share the link, and the floor includes a small piece's sending. The
	// factors are those that do best in the simulator's thin uplinks.
	const withHeaders, inExcess = 1.25, 0.4
	share := min(1, float64(cost)/float64(l.inFlight))
	sending := min(scale(protocol.PieceTime, withHeaders), scale(rtt, share))
	// Where pieces are quick to send, inputs can bear more of a queue, which rides out more jitter.
	queue := excess - max(scale(sending, inExcess), protocol.QueueSlack-sending/2)
	gain := min(probingGain, 1+float64(protocol.QueueTarget-queue)/float64(max(rtt, time.Millisecond)))
	isProbing := w.calm > max(4*w.size, leastCalm)
	if isProbing && queue < protocol.QueueTarget/2 {
		gain = probingGain
	}
	w.record(sample{queue, gain * float64(l.inFlight)})
	w.steer(w.best(), share, isProbing)
}

// burstRate returns the bytes a second of a link on which a burst took that long. It allows for a little
// jitter, which could otherwise make the link seem endlessly fast.
func burstRate(bytes int, took time.Duration) float64 {
	return float64(bytes) / (took + 3*time.Millisecond).Seconds()
}

// startThin sizes the window for a link that the first burst has overfilled, and leaves a share to inputs.
func (w *window) startThin(rate float64, floor time.Duration) {
	const spareShare = 0.8
	w.rtt = floor + protocol.PieceTime
	w.resize(spareShare * rate * w.rtt.Seconds())
	// The burst was not paced, so the next piece waits until it is surely out of the queue.
	w.nextAt = w.burstAt + scale(time.Second, 2*float64(w.burst)/rate)
	w.calm = 0
	w.record(sample{protocol.QueueTarget, w.size})
}

// steer acts on a sample, after a piece that was the given share of its load.
//
// On a link too thin for full pieces, most of a small error in the queue is the chance of when inputs were
// sent. Moving the next piece corrects that at once. The size follows only slowly, or it would swing for ever.
func (w *window) steer(best sample, share float64, isProbing bool) {
	const near, slowly, correction = 0.25, 0.06, 0.8
	if best.queue > protocol.QueueTarget/2 {
		w.calm = 0
	}
	change := best.fit - w.size
	if !isProbing && w.pieceSize(0) < largestPiece {
		w.postpone(scale(best.queue-protocol.QueueTarget, correction*share))
		if math.Abs(change) < near*w.size {
			change *= slowly
		}
	}
	if best.queue > protocol.QueueTarget {
		w.resize(w.size + min(0, change))
	} else if w.loss < tolerableLoss {
		w.resize(w.size + max(0, change))
	}
}

func (w *window) record(s sample) {
	if w.count > 0 {
		step := (s.queue - w.samples[(w.count-1)%len(w.samples)].queue).Abs()
		// The cap keeps one leap, as when a queue fills, from passing for jitter.
		w.jitter += (min(step, 3*heavyJitter) - w.jitter) / 16
	}
	w.samples[w.count%len(w.samples)] = s
	w.count++
}

func (w *window) isJittery() bool { return w.jitter > heavyJitter }

// best returns the lowest queue and the highest fit in a window of pieces.
func (w *window) best() sample {
	best := sample{queue: time.Hour}
	fewest := 1
	if w.isJittery() {
		fewest = jitterySamples
	}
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

func scale(d time.Duration, by float64) time.Duration { return time.Duration(float64(d) * by) }
