package play

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/replay"
	"github.com/instep-netcode/instep/signaling"
)

// The demo's own errors.
var (
	ErrNoServer = errors.New("no signaling server is set")
	ErrBadLink  = errors.New("the simulated link cannot be read")
	// ErrRecording is joined to any error in reading or playing a recording.
	ErrRecording = errors.New("the recording cannot be played")
)

const roomGoneReason = "Its server was restarted, so its link no longer works."

// A failure is how one kind of error is put to the player.
type failure struct {
	cause  error
	title  string
	reason string // empty if the error's own words say it best
	way    Choice // on, other than the menu
}

var (
	retry      = Choice{Label: "Try again", Action: Retry}
	newRoom    = Choice{Label: "New room", Action: NewRoom}
	changeCode = Choice{Label: "Change the code", Action: ChangeCode}
	watch      = Choice{Label: "Watch instead", Action: WatchInstead}
)

const fullReason = "Every seat is taken, or is being kept for a player who is away."

// The first that matches is used.
var failures = []failure{
	{ErrNoServer, "No server is set", "Online play needs a signaling server. Whoever hosts this page must name one " +
		"in the signaling-server tag of index.html, or add ?server= and its URL to the address.", Choice{Label: "Play the bot", Action: PlayTheBot}},
	{ErrBadLink, "That is not a link", "", Choice{Label: "Go on without it", Action: Retry}},
	{replay.ErrNotReplay, "That is not a recording", "Drop a file that was made with -record.", Choice{}},
	{replay.ErrEmpty, "Nothing was recorded", "The recording ends before its match starts.", Choice{}},
	{replay.ErrDamaged, "The recording is damaged", "Part of the file has changed since it was recorded.", Choice{}},
	{ErrRecording, "This cannot be played", "It is not a file that this version of Air Hockey can read as a recording.", Choice{}},
	{signaling.ErrNoRoom, "No such room", "The code is mistyped, or the room has gone.", changeCode},
	{signaling.ErrBadURL, "That is not a room", "", changeCode},
	{signaling.ErrUnreachable, "The server did not answer", "", retry},
	{signaling.ErrUnavailable, "The server is busy", "", retry},
	{signaling.ErrRateLimited, "The server is busy", "", retry},
	{signaling.ErrPassword, "This room is locked", "", Choice{Label: "Enter", Action: EnterPassword}},
	{signaling.ErrFull, "The room is full", fullReason, watch},
	{signaling.ErrRoomGone, "The room has gone", roomGoneReason, newRoom},
	{signaling.ErrReplaced, "Playing in another tab", "Your seat has moved there.", Choice{}},
	{lockstep.ErrFull, "The room is full", fullReason, watch},
	{lockstep.ErrClosed, "The match is closed", "", watch},
	{lockstep.ErrKicked, "The host removed you", "You cannot enter that room again.", newRoom},
	{lockstep.ErrMismatch, "A different version", "", newRoom},
	{lockstep.ErrNoAnswer, "Nobody answered", "", retry},
	{lockstep.ErrAbandoned, "Everyone has left", "", newRoom},
	{lockstep.ErrHostGone, "The host has gone", "", newRoom},
}

// Failure says what went wrong, and offers only the ways on that can work.
func Failure(err error, watching bool) Prompt {
	f := failure{title: "Something went wrong"}
	if i := slices.IndexFunc(failures, func(f failure) bool { return errors.Is(err, f.cause) }); i >= 0 {
		f = failures[i]
	}
	if watching && f.way == watch {
		f.reason, f.way = "", retry // a spectator may leave at any time
	}
	if f.reason == "" {
		f.reason = Detail(err)
	}
	p := Prompt{Name: "error: " + f.title, Title: f.title, Notes: []string{f.reason}, Back: Leave}
	p.Choices = []Choice{{Label: "Menu", Action: Leave}}
	if f.way.Action != None {
		p.Choices = append(p.Choices, f.way)
	}
	p.Choices[len(p.Choices)-1].Primary = true
	return p
}

// Detail returns an error as a sentence, or nothing for nil.
func Detail(err error) string {
	if err == nil {
		return ""
	}
	detail := err.Error()
	if refusal, ok := errors.AsType[*signaling.Refusal](err); ok {
		detail = refusal.Reason
	}
	for _, prefix := range []string{"netcode: ", "lockstep: ", "replay: ", "netsim: "} {
		detail = strings.ReplaceAll(detail, prefix, "")
	}
	first, size := utf8.DecodeRuneInString(detail)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(detail[size:], ".") + "."
}
