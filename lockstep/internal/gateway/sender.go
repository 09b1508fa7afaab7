package gateway

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/guestlink"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// A sender codes the newest frames once for all guests. Each frame and each checksum goes in two datagrams,
// so that one loss costs no round trip.
type sender struct {
	older, newer  int // where the last two datagrams ended
	sumFrame      int
	sumCopies     int
	dueAt, sentAt time.Duration
	down          guestlink.Down
	buffer        []byte
}

func newSender(frame int) sender { return sender{older: frame, newer: frame, sumFrame: -1} }

// next returns the shared part of the datagram that is due, or nil. It is valid until the next call.
func (s *sender) next(log *stream.Log, end, final int, sum stream.Sum, now time.Duration) *guestlink.Down {
	// Ticks come a little early as often as late, and one that is just too early would cost a whole frame.
	const slack = protocol.DownEvery / 8
	if sum.Frame != s.sumFrame {
		s.sumFrame = sum.Frame
		s.sumCopies = 2
	}
	hasNews := end > s.older || s.sumCopies > 0
	if now+slack < s.dueAt || !hasNews && now-s.sentAt < protocol.LongestRest {
		return nil
	}
	s.dueAt = max(s.dueAt, now-protocol.DownEvery/2) + protocol.DownEvery
	s.sentAt = now
	if s.sumCopies == 0 {
		sum = stream.NoSum
	}
	s.sumCopies = max(0, s.sumCopies-1)
	s.down = guestlink.Down{End: guestlink.Near(end), Unsettled: max(0, end-final)}
	for _, from := range [...]int{s.older, s.newer} {
		var reached int
		s.buffer, reached = stream.AppendFrames(s.buffer[:0], log, max(from, log.First()), end, sum)
		if reached == end && len(s.buffer) <= guestlink.MaxFrames {
			s.down.Frames = s.buffer
			break
		}
	}
	s.older, s.newer = s.newer, end
	return &s.down
}
