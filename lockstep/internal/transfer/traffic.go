package transfer

import "time"

// Cost returns roughly what datagrams take from an uplink, with WebRTC's headers and acknowledgements.
func Cost(bytesSent, sent, received int) int {
	const header, acknowledgement = 100, 47
	return bytesSent + header*sent + acknowledgement*received
}

// traffic follows what else a member sends. Inputs come in lumps, and on a thin link a lump takes a third
// as long as a piece. The pace of pieces allows for their average, and this for each lump.
type traffic struct {
	total int
	at    time.Duration
	rate  float64 // bytes a second, over the last second or so
}

// delay takes the bytes sent so far, and the rate that they leave to pieces. It returns how much longer
// than usual they have held the link since the last call, which may be negative.
func (t *traffic) delay(total int, spare float64, now time.Duration) time.Duration {
	const memory = time.Second
	bytes, passed := total-t.total, now-t.at
	t.total = total
	t.at = now
	// The total falls when a link goes, and is not followed between feeds.
	if bytes < 0 || passed > memory/2 {
		return 0
	}
	extra := float64(bytes) - t.rate*passed.Seconds()
	t.rate += extra / memory.Seconds()
	return scale(time.Second, extra/(t.rate+spare))
}
