package mesh

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// A Wait times the absences in a match that waits for everybody. It goes by uptime, since frames stand still.
type Wait struct {
	// Awaited are the seats that the match waits for now, and Overdue those for which it has waited long enough.
	Awaited, Overdue protocol.Seats

	missing protocol.Seats
	since   [protocol.MaxSeats]time.Duration
}

// Note takes the seats whose players are missing now. Each is awaited from the grace until the limit.
func (w *Wait) Note(missing protocol.Seats, grace, limit, now time.Duration) {
	for seat := range missing.Without(w.missing).All {
		w.since[seat] = now
	}
	w.missing = missing
	w.Awaited = protocol.Seats{}
	w.Overdue = protocol.Seats{}
	for seat := range missing.All {
		if waited := now - w.since[seat]; waited > limit {
			w.Overdue.Add(protocol.Seat(seat))
		} else if waited >= grace {
			w.Awaited.Add(protocol.Seat(seat))
		}
	}
}
