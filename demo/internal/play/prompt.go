package play

import (
	"fmt"

	"github.com/instep-netcode/instep/lockstep"
)

// A Prompt is what a panel says and offers. The zero value is no panel.
type Prompt struct {
	Name    string // tells one kind of panel from another
	Title   string
	Notes   []string
	Choices []Choice
	Back    Action // what Escape does
	// These say whether the panel also shows the room's link, and its seats.
	Invitation, Seats bool
}

// A Choice is a button. One with no action is greyed, and a note says why.
type Choice struct {
	Label   string
	Action  Action
	Primary bool
}

// An Action is something that the player can ask for.
type Action int

// The actions. A Session carries out those up to Rematch, and the screen the rest.
const (
	None Action = iota
	AskToLeave
	Stay
	Start
	Ready
	Unready
	Resume
	Rematch

	Leave
	NewRoom
	Retry
	EnterPassword
	ChangeCode
	WatchInstead
	PlayTheBot
	ToggleSound
)

// The names of a match's prompts.
const (
	Connecting = "connecting"
	Lobby      = "lobby"
	Pause      = "pause"
	Result     = "result"
	Leaving    = "leaving"
	Stranded   = "stranded"
)

var leave = Choice{Label: "Leave", Action: Leave}

// Prompt returns the panel for the situation.
func (s *Situation) Prompt() Prompt {
	var p Prompt
	switch {
	case !s.Online && s.Round == 0:
		return p // it starts in a moment
	case !s.Begun:
		return s.connecting()
	case s.Leaving:
		return s.leaving()
	case s.Room.Err != nil && s.Round == 0 && Seated(s.Seats) < 2:
		return roomGone()
	case s.OffServer > giveUp && s.heldUp():
		return stranded()
	case s.Round == 0:
		p = s.lobby()
	case s.Phase == lockstep.Over && !s.Celebrating:
		p = s.result()
	case s.Phase != lockstep.Over && (s.MenuOpen || s.Paused && !s.Resuming):
		p = s.pause()
	default:
		return p
	}
	if trouble := s.Notice(); trouble != "" {
		p.Notes = append(p.Notes, trouble)
	}
	return p
}

func (s *Situation) connecting() Prompt {
	step := "Reaching the server…"
	if s.Phase == lockstep.Syncing {
		step = s.Trouble()
	} else if s.Room.Code != "" {
		step = "In room " + s.Room.Code + ". Waiting for its players to answer…"
	}
	return Prompt{Name: Connecting, Title: "Connecting", Notes: []string{step}, Choices: []Choice{{Label: "Cancel", Action: Leave}}, Back: Leave}
}

func (s *Situation) leaving() Prompt {
	p := Prompt{Name: Leaving, Title: "Leave the match?", Choices: []Choice{leave, {"Stay", Stay, true}}, Back: Stay}
	if s.Online && s.HasSeat() {
		p.Notes = []string{"You give up your seat."}
	}
	return p
}

func roomGone() Prompt {
	return Prompt{Name: Stranded, Title: "The room has gone", Notes: []string{roomGoneReason}, Choices: []Choice{leave, {"New room", NewRoom, true}}, Back: AskToLeave}
}

func stranded() Prompt {
	const note = "The room's server has not answered for a while. If your network is down, the match goes on when it is back. " +
		"If the server was stopped, the room has gone."
	return Prompt{Name: Stranded, Title: "You are cut off", Notes: []string{note}, Choices: []Choice{leave}, Back: AskToLeave}
}

func (s *Situation) lobby() Prompt {
	p := Prompt{Name: Lobby, Title: "Invite a friend", Choices: []Choice{leave}, Back: AskToLeave, Invitation: s.Room.Err == nil, Seats: true}
	switch {
	case s.Quick:
		p.Title = "Looking for players…"
	case !s.HasSeat():
		p.Title = "Waiting for the players"
	case s.Lobby:
		p.Title = "Gather your teams"
	}
	switch {
	case s.Host:
		start := Choice{Label: "Start with bots", Action: Start}
		if Seated(s.Seats) == len(s.Seats) {
			start.Label, start.Primary = "Start", true
		}
		if unready := s.unready(); s.Lobby && len(unready) > 0 {
			start.Action, p.Notes = None, []string{"Waiting for " + list(unready) + " to be ready."}
		}
		p.Choices = append(p.Choices, start)
	case s.Lobby && ready(s.Status):
		p.Choices, p.Notes = append(p.Choices, Choice{Label: "Not ready", Action: Unready}), []string{"Waiting for the host to start."}
	case s.Lobby && s.HasSeat():
		p.Choices = append(p.Choices, Choice{"Ready", Ready, true})
	}
	return p
}

func (s *Situation) pause() Prompt {
	title := fmt.Sprintf("Paused at %d:%d", s.Score[0], s.Score[1]) // on a low screen the panel covers the score
	p := Prompt{Name: Pause, Title: title, Back: Resume, Invitation: s.Online && s.Room.Err == nil, Seats: s.Online}
	resume := Choice{"Resume", Resume, true}
	switch {
	case s.HasSeat():
	case s.Paused:
		resume.Action, p.Notes = None, []string{"Only a player can resume."}
	default:
		p.Title = "Watching"
	}
	p.Choices = []Choice{leave, {Action: ToggleSound}, resume}
	return p
}

func (s *Situation) result() Prompt {
	p := Prompt{Name: Result, Title: Victory(s.Roster, s.Winner), Choices: []Choice{leave}, Back: AskToLeave}
	rematch := Choice{"Rematch", Rematch, true}
	switch team, alone := s.PlayedFor(); {
	case s.Roster == nil:
		p.Title, rematch.Label = TeamNames[s.Winner]+" won the last round", "Play"
	case alone && team == s.Winner:
		p.Title = "You win!"
	}
	if s.Contested {
		p.Notes = []string{"The players lost touch in this match, so the other side may have seen another result."}
	}
	note := fmt.Sprint("First to ", s.Goals)
	switch unready := s.unready(); {
	case !s.HasSeat():
		p.Notes = append(p.Notes, "Stay to watch the rematch.")
		return p
	case ready(s.Status) && len(unready) > 0:
		rematch.Action, note = None, "Waiting for "+list(unready)+"…"
	case ready(s.Status) && s.Dedicated && Seated(s.Seats) < s.Players:
		rematch.Action, note, p.Invitation = None, "Waiting for another player to join…", true
	case ready(s.Status):
		rematch.Action, note = None, "Starting…"
	case s.Online && len(unready) == 0 && Seated(s.Seats) > 1:
		note = "The other side wants a rematch."
	}
	p.Notes, p.Choices = append(p.Notes, note), append(p.Choices, rematch)
	return p
}
