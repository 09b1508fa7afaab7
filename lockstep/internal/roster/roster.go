// Package roster decides who is seated from which frame. Each change is one instance of Paxos, joined
// to a flush of the streams that it ends.
package roster

import (
	"crypto/sha256"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/exchange"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// remembered is how many departures and bans a roster keeps.
const remembered = 32

// A Claim is the hash of the secret that holds a seat.
type Claim [12]byte

// ClaimOf hashes a secret.
func ClaimOf(secret [16]byte) Claim {
	sum := sha256.Sum256(secret[:])
	return Claim(sum[:len(Claim{})])
}

// Milliseconds is a short time, as messages carry it.
type Milliseconds uint16

func (m Milliseconds) duration() time.Duration { return time.Duration(m) * time.Millisecond }

// A Member is a seated peer, with one vote.
type Member struct {
	Peer   exchange.Peer
	Tenure int `wire:"range=0..1048575"`
	Seats  stream.Seats
	Claim  Claim
	// Holds is how much of the log it had when it joined, and Start the frame on which it did.
	Holds, Start int          `wire:"range=0..1073741823"`
	RTT          Milliseconds // to its feeder, as a first guess for all its links
}

// A Kept is seats that wait for a suspended player.
type Kept struct {
	Seats stream.Seats
	Claim Claim
	Since int `wire:"range=0..1073741823"`
}

// A Departure records where a former member's streams end.
type Departure struct {
	Peer   exchange.Peer
	Tenure int `wire:"range=0..1048575"`
	Cut    int `wire:"range=0..1073741823"`
}

// A Door says whether newcomers may sit.
type Door uint8

// The states of the door.
const (
	Open Door = iota
	ClosesAtStart
	Closed
)

// A Roster is the membership of a match during one epoch. It is never modified once decided.
type Roster struct {
	exchange.Stamp
	// A side that goes on alone gets a new Match and the next Generation, and keeps the Lineage.
	Lineage    uint64
	Generation int         `wire:"range=0..1048575"`
	Members    []Member    `wire:"maxlen=16"` // longest seated first
	Kept       []Kept      `wire:"maxlen=16"`
	Departed   []Departure `wire:"maxlen=32"`
	Banned     []Claim     `wire:"maxlen=32"`
	Door       Door        `wire:"range=0..2"`
	Floor      int         `wire:"range=0..1073741823"` // every Seating action so far precedes this frame
}

// Member returns the member that is the peer, or nil.
func (r *Roster) Member(peer exchange.Peer) *Member {
	for i := range r.Members {
		if r.Members[i].Peer == peer {
			return &r.Members[i]
		}
	}
	return nil
}

// Departure returns the record of a tenure that has ended, or nil.
func (r *Roster) Departure(peer exchange.Peer, tenure int) *Departure {
	return find(r.Departed, func(d Departure) bool { return d.Peer == peer && d.Tenure == tenure })
}

// Keeps returns the seats kept for the claim, or nil.
func (r *Roster) Keeps(claim Claim) *Kept {
	return find(r.Kept, func(k Kept) bool { return k.Claim == claim })
}

// Seated returns the seats whose streams are being written.
func (r *Roster) Seated() (seats stream.Seats) {
	for _, m := range r.Members {
		seats |= m.Seats
	}
	return seats
}

// Taken returns the seats that are written or kept.
func (r *Roster) Taken() stream.Seats {
	seats := r.Seated()
	for _, k := range r.Kept {
		seats |= k.Seats
	}
	return seats
}

// IsClosed reports whether newcomers are turned away.
func (r *Roster) IsClosed(started bool) bool {
	return r.Door == Closed || r.Door == ClosesAtStart && started
}

// free returns the lowest n seats that nobody holds, or none if there are too few.
func (r *Roster) free(every stream.Seats, n int) (seats stream.Seats) {
	for seat := range (every &^ r.Taken()).All {
		if seats |= stream.Seat(seat); seats.Len() == n {
			return seats
		}
	}
	return 0
}

// valid reports whether a roster from the network gives each seat and vote at most once.
func (r *Roster) valid(every stream.Seats) bool {
	take := func(seats stream.Seats) bool {
		ok := seats != 0 && seats&^every == 0
		every &^= seats
		return ok
	}
	for i, m := range r.Members {
		if !take(m.Seats) || r.Member(m.Peer) != &r.Members[i] {
			return false
		}
	}
	return r.Epoch >= 0 && !slices.ContainsFunc(r.Kept, func(k Kept) bool { return !take(k.Seats) })
}

func (r *Roster) successor() Roster {
	next := *r
	next.Epoch++
	next.Members, next.Kept = slices.Clone(r.Members), slices.Clone(r.Kept)
	next.Departed, next.Banned = slices.Clone(r.Departed), slices.Clone(r.Banned)
	return next
}

func find[T any](list []T, match func(T) bool) *T {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return &list[i]
	}
	return nil
}

func remember[T any](list []T, item T) []T {
	return append(list[max(0, len(list)+1-remembered):], item)
}
