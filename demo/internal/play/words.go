package play

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/signaling"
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
func TeamName(seats []lockstep.SeatStatus, mallets, team int) string {
	switch {
	case mallets > 4:
		return TeamNames[team]
	case mallets > 2:
		return SeatName(seats, team) + " & " + SeatName(seats, team+2)
	}
	return SeatName(seats, team)
}

// Trouble says why play is held up or at risk, or nothing if all is well.
func Trouble(status netcode.Status) string {
	var awaited, away []string
	for seat, s := range status.Seats {
		if s.Awaited {
			awaited = append(awaited, SeatName(status.Seats, seat))
		} else if s.Presence == lockstep.Absent && !s.Local {
			away = append(away, SeatName(status.Seats, seat))
		}
	}
	offServer := status.Room.Code != "" && !status.Room.Connected
	switch {
	case status.Phase == lockstep.Syncing:
		return fmt.Sprintf("Catching up with the match… %.0f%%", 100*status.Progress)
	case status.Offline:
		return "You are offline. Reconnecting…"
	case status.Phase == lockstep.Connecting, status.Phase == lockstep.Waiting && offServer && status.Room.Err == nil:
		return "The connection was lost. Reconnecting…"
	case status.Phase == lockstep.Waiting:
		return "Waiting for " + cmp.Or(strings.Join(awaited, " and "), "the others") + "…"
	case len(away) == 1:
		return away[0] + " is away. The seat is kept."
	case len(away) > 1:
		return strings.Join(away, " and ") + " are away. Their seats are kept."
	case status.Room.Err != nil:
		return "The room has gone. Play goes on, but nobody can join."
	case offServer:
		return "Reconnecting to the room's server. Play goes on."
	}
	return ""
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

var headlines = []struct {
	cause error
	text  string
}{
	{signaling.ErrNoRoom, "No such room"},
	{signaling.ErrBadURL, "That is not a room"},
	{signaling.ErrUnreachable, "The server did not answer"},
	{signaling.ErrPassword, "This room is locked"},
	{signaling.ErrFull, "The room is full"},
	{signaling.ErrRoomGone, "The room has gone"},
	{signaling.ErrReplaced, "Playing in another tab"},
	{lockstep.ErrFull, "The room is full"},
	{lockstep.ErrClosed, "The match is closed"},
	{lockstep.ErrKicked, "The host removed you"},
	{lockstep.ErrMismatch, "A different version"},
	{lockstep.ErrNoAnswer, "Nobody answered"},
	{lockstep.ErrAbandoned, "Everyone has left"},
}

// Explain returns a headline and a sentence for an error.
func Explain(err error) (headline, detail string) {
	headline, detail = "Something went wrong", err.Error()
	for _, h := range headlines {
		if errors.Is(err, h.cause) {
			headline = h.text
			break
		}
	}
	if refusal, ok := errors.AsType[*signaling.Refusal](err); ok {
		detail = refusal.Reason
	}
	for _, prefix := range []string{"netcode: ", "lockstep: ", "replay: "} {
		detail = strings.TrimPrefix(detail, prefix)
	}
	first, size := utf8.DecodeRuneInString(detail)
	return headline, string(unicode.ToUpper(first)) + strings.TrimSuffix(detail[size:], ".") + "."
}

// Say returns the command for a typed line, cut to size between characters, and false if it is blank.
func Say(typed string) (hockey.Chat, bool) {
	text := strings.Join(strings.Fields(typed), " ")
	return hockey.Chat{Text: strings.ToValidUTF8(text[:min(len(text), hockey.MaxChat)], "")}, text != ""
}
