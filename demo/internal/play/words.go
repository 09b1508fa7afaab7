package play

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/lockstep"
)

// BotName is who plays an empty seat.
const BotName = "Bot"

// TeamNames are the teams' colours.
var TeamNames = [2]string{"Blue", "Red"}

// Nickname makes up a name, so that nobody has to type one before playing.
func Nickname() string {
	pick := func(words string) string { all := strings.Fields(words); return all[rand.IntN(len(all))] }
	return pick("Swift Icy Bold Sly Wild Lucky Calm Keen Zippy Brave") + " " + pick("Otter Lynx Puffin Fox Seal Moose Hare Orca Wolf Yak")
}

// SeatName returns who plays a seat's mallet.
func SeatName(seats []lockstep.SeatStatus, seat int) string {
	if seat < 0 || seat >= len(seats) || seats[seat].Presence == lockstep.Empty {
		return BotName
	}
	return cmp.Or(strings.TrimSpace(seats[seat].Name), fmt.Sprint("Player ", seat+1))
}

// TeamName returns who plays for a team, on a table with that many mallets.
// If the seats are not known, it gives the team's colour.
func TeamName(seats []lockstep.SeatStatus, mallets, team int) string {
	switch {
	case mallets > 4 || len(seats) == 0:
		return TeamNames[team]
	case mallets > 2:
		return SeatName(seats, team) + " & " + SeatName(seats, team+2)
	}
	return SeatName(seats, team)
}

// Victory names the team that won: by its player if it has only one, and else by its colour.
func Victory(seats []lockstep.SeatStatus, team int) string {
	if len(seats) == 0 || len(seats) > 2 {
		return TeamNames[team] + " wins"
	}
	return SeatName(seats, team) + " wins"
}

// News puts an event into a line for the players, or nothing if it is not one to tell of.
// It needs the seats as they were before the event, to name who left.
func News(event any, seats []lockstep.SeatStatus) string {
	switch e := event.(type) {
	case lockstep.Joined:
		return cmp.Or(e.Name, "Someone") + " joined"
	case lockstep.Left:
		if e.Kicked {
			return SeatName(seats, e.Seat) + " was removed by the host"
		}
		return SeatName(seats, e.Seat) + " left"
	case lockstep.Returned:
		return SeatName(seats, e.Seat) + " is back"
	case lockstep.Desync:
		return "Out of step, and mending it: " + e.Error()
	case lockstep.Refused:
		return "Someone could not join: " + e.Reason.Error()
	case lockstep.CommandLost:
		return "Your last message or pause did not get through"
	case lockstep.Command:
		if chat, ok := e.Message.(hockey.Chat); ok {
			return SeatName(seats, e.Seat) + ": " + chat.Text
		}
	}
	return ""
}

// FitChat cuts a line that is being typed to what can be sent, between characters.
func FitChat(typed string) string {
	return strings.ToValidUTF8(typed[:min(len(typed), hockey.MaxChat)], "")
}

// Say returns the command for a typed line, and false if it is blank.
func Say(typed string) (hockey.Chat, bool) {
	text := FitChat(strings.Join(strings.Fields(typed), " "))
	return hockey.Chat{Text: text}, text != ""
}

// list joins names as a sentence does.
func list(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " and " + names[last]
}
