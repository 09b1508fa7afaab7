package guestlink

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// An Allowance holds a guest's actions to protocol.GuestRate. The zero value has spent nothing.
type Allowance struct {
	paidAt time.Duration // when the rate will have covered all that has been spent
}

// Spend counts an action with so many bytes of data.
func (a *Allowance) Spend(size int, now time.Duration) {
	const overhead = 4
	a.paidAt = max(a.paidAt, now) + time.Duration(size+overhead)*time.Second/protocol.GuestRate
}

// Spent returns the bytes by which the guest is ahead of its rate.
func (a *Allowance) Spent(now time.Duration) int {
	return int(max(0, a.paidAt-now) * protocol.GuestRate / time.Second)
}
