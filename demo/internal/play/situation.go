package play

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

const (
	hitch  = 300 * time.Millisecond // shorter trouble passes unannounced
	giveUp = 20 * time.Second       // a server that is silent for longer may well have gone
)

// A Situation is all that decides what a match's screen says. A Session keeps one up to date.
type Situation struct {
	netcode.Status
	Online, Quick bool
	Begun         bool // this peer has seen the lobby or the table

	Paused        bool
	Score         [2]uint8
	Goals, Winner int
	// Roster is the seats as they were when this round was last played. It is nil for somebody who came after its end.
	Roster []lockstep.SeatStatus

	MenuOpen    bool
	Leaving     bool // the player is being asked whether to leave
	Resuming    bool // a pause is being counted out
	Celebrating bool // the winning goal has the screen to itself

	// These say how long there has been trouble, and how long the room's server has been out of reach.
	Troubled, OffServer time.Duration
	// Marked is the player whom the host has pressed once, and whom a second press removes.
	Marked lockstep.PeerID
}

// HasSeat reports whether this peer plays.
func (s *Situation) HasSeat() bool { return len(s.Local) > 0 }

// PlayedFor returns this peer's team in the round, and whether it had exactly one seat there.
func (s *Situation) PlayedFor() (team int, alone bool) {
	seats := 0
	for seat, status := range s.Roster {
		if status.Local {
			team, seats = hockey.Team(seat), seats+1
		}
	}
	return team, seats == 1
}

func (s *Situation) offServer() bool {
	return s.Room.Code != "" && !s.Room.Connected && s.Room.Err == nil
}

// heldUp reports whether nothing can happen until the server is back.
func (s *Situation) heldUp() bool {
	waiting := s.Phase == lockstep.Waiting || s.Phase == lockstep.Connecting
	return s.Offline || waiting || s.Round == 0 && Seated(s.Seats) < 2
}

// names lists the other players for whom the condition holds.
func (s *Situation) names(condition func(lockstep.SeatStatus) bool) (names []string) {
	for seat, status := range s.Seats {
		if !status.Local && condition(status) {
			names = append(names, SeatName(s.Seats, seat))
		}
	}
	return names
}

func (s *Situation) unready() []string {
	return s.names(func(seat lockstep.SeatStatus) bool { return seat.Presence == lockstep.Playing && !seat.Ready })
}

// Notice is Trouble, once that has lasted long enough to be worth saying.
func (s *Situation) Notice() string {
	if !s.Begun || s.Troubled <= hitch {
		return ""
	}
	return s.Trouble()
}

// Trouble says why play is held up or at risk, or nothing if all is well.
func (s *Situation) Trouble() string {
	awaited := s.names(func(seat lockstep.SeatStatus) bool { return seat.Awaited })
	away := s.names(func(seat lockstep.SeatStatus) bool { return seat.Presence == lockstep.Absent })
	missing := s.Phase == lockstep.Waiting || len(away) > 0
	switch {
	case s.Phase == lockstep.Syncing:
		return fmt.Sprintf("Catching up with the match… %.0f%%", 100*s.Progress)
	case s.Room.Err != nil && missing:
		return "The room has gone, so whoever is missing cannot come back."
	case s.Room.Err != nil:
		return "The room has gone. Play goes on, but nobody can join."
	case s.Offline, s.offServer() && missing:
		// Whoever has lost the server too cannot blame the others.
		return "You are cut off from the server and the other players. Reconnecting…"
	case s.Phase == lockstep.Connecting:
		return "The connection was lost. Reconnecting…"
	case s.Phase == lockstep.Waiting:
		return "Waiting for " + cmp.Or(list(awaited), "the others") + "…"
	case len(away) == 1:
		return away[0] + " is away. The seat is kept."
	case len(away) > 1:
		return list(away) + " are away. Their seats are kept."
	case s.OffServer > giveUp:
		return "The room's server has gone. Play goes on, but nobody can join."
	case s.offServer():
		return "Reconnecting to the room's server…"
	}
	return ""
}

// A Card shows one seat.
type Card struct {
	Name, Detail string
	Open         bool // nobody sits there
	Marked       bool
	Pressable    bool // see Session.PressSeat
}

// Cards describes the first four seats.
func (s *Situation) Cards() []Card {
	cards := make([]Card, min(len(s.Seats), 4))
	for i := range cards {
		seat := s.Seats[i]
		card := Card{Name: SeatName(s.Seats, i), Pressable: s.Host && !seat.Local}
		switch {
		case seat.Presence == lockstep.Empty:
			card = Card{Name: "Open seat", Open: true, Pressable: s.CanChoose()}
		case card.Pressable && s.Marked != 0 && s.Marked == seat.Holder:
			card.Detail, card.Marked = "remove?", true
		case seat.Presence == lockstep.Absent:
			card.Detail = "away"
		case s.Round == 0 && seat.Wants != i:
			card.Detail = "swap?"
		case s.Round == 0 && s.Lobby && seat.Ready:
			card.Detail = "ready"
		case seat.Local:
			card.Detail = "you"
		case seat.Host:
			card.Detail = "host"
		}
		cards[i] = card
	}
	return cards
}

// CanChoose reports whether the player may now change name and side.
func (s *Situation) CanChoose() bool { return s.Online && s.Round == 0 && len(s.Local) == 1 }

// otherSide returns the best seat to ask for in the other team: that of a player
// who has asked for this one's, an empty one, or else the one opposite.
func (s *Situation) otherSide() int {
	own := s.Local[0]
	asked := slices.IndexFunc(s.Seats, func(seat lockstep.SeatStatus) bool {
		return !seat.Local && seat.Presence != lockstep.Empty && seat.Wants == own
	})
	switch {
	case asked >= 0:
		return asked
	case s.Seats[own].Wants != own:
		return own // asking again withdraws the request
	}
	for seat := 1 - hockey.Team(own); seat < len(s.Seats); seat += 2 {
		if s.Seats[seat].Presence == lockstep.Empty {
			return seat
		}
	}
	return min(own^1, len(s.Seats)-1)
}
