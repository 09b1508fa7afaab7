package play_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/fixed"
	"github.com/instep-netcode/instep/signaling"
)

func newRand() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// situation is that of the first of two players.
func situation(phase lockstep.Phase, other lockstep.Presence, connected bool) *play.Situation {
	s := &play.Situation{Online: true, Begun: true, Troubled: time.Second}
	s.Phase, s.Round, s.Progress, s.Room.Code, s.Room.Connected = phase, 1, 0.4, "K7QXM4T", connected
	s.Seats, s.Local = make([]lockstep.SeatStatus, 2), []int{0}
	s.Seats[0].Presence, s.Seats[0].Local = lockstep.Playing, true
	s.Seats[1].Presence, s.Seats[1].Awaited = other, phase == lockstep.Waiting
	return s
}

func TestTroubleIsSaidPlainly(t *testing.T) {
	const cutOff = "You are cut off from the server and the other players. Reconnecting…"
	offline := situation(lockstep.Waiting, lockstep.Playing, true)
	offline.Offline = true
	for s, want := range map[*play.Situation]string{
		situation(lockstep.Running, lockstep.Playing, true):  "",
		situation(lockstep.Waiting, lockstep.Playing, true):  "Waiting for Player 2…",
		situation(lockstep.Running, lockstep.Absent, true):   "Player 2 is away. The seat is kept.",
		situation(lockstep.Syncing, lockstep.Playing, true):  "Catching up with the match… 40%",
		situation(lockstep.Running, lockstep.Playing, false): "Reconnecting to the room's server…",
		situation(lockstep.Waiting, lockstep.Playing, false): cutOff,
		situation(lockstep.Running, lockstep.Absent, false):  cutOff,
		offline: cutOff,
	} {
		assert.Equal(t, want, s.Notice())
	}
}

func TestRoomThatHasGoneOffersNoDeadLink(t *testing.T) {
	s := situation(lockstep.Running, lockstep.Playing, false)
	s.Room.Err, s.MenuOpen = signaling.ErrRoomGone, true
	assert.False(t, s.Prompt().Invitation)
	assert.Equal(t, []string{"The room has gone. Play goes on, but nobody can join."}, s.Prompt().Notes)

	s = situation(lockstep.InLobby, lockstep.Empty, false)
	s.Round, s.Room.Err = 0, signaling.ErrRoomGone
	assert.Equal(t, play.NewRoom, s.Prompt().Choices[1].Action)

	s = situation(lockstep.Waiting, lockstep.Playing, false)
	s.OffServer = time.Minute
	assert.Equal(t, play.Stranded, s.Prompt().Name, "a server that never comes back")
}

func TestEveryPromptHasAWayOutAndExplainsWhatIsGreyed(t *testing.T) {
	rng := newRand()
	flip := func() bool { return rng.IntN(2) == 0 }
	for range 2000 {
		s := situation(lockstep.Phase(rng.IntN(int(lockstep.Over)+1)), lockstep.Presence(rng.IntN(3)), flip())
		s.Round, s.Host, s.Lobby, s.Dedicated, s.Paused, s.MenuOpen, s.Begun = rng.IntN(2), flip(), flip(), flip(), flip(), flip(), flip()
		s.Seats[0].Ready, s.Seats[1].Ready, s.Troubled, s.Players = flip(), flip(), 0, 2
		if flip() {
			s.Local, s.Seats[0].Local = nil, false
		}
		p := s.Prompt()
		if p.Name == "" {
			continue
		}
		assert.Equal(t, play.Leave, p.Choices[0].Action, "%+v", p)
		assert.True(t, p.Back != play.Leave || p.Name == play.Connecting, "Escape leaves unasked: %+v", p)
		assert.NotContains(t, strings.Join(p.Notes, ""), "for …")
		for _, choice := range p.Choices {
			assert.True(t, choice.Action != play.None || len(p.Notes) > 0, "%+v", p)
		}
	}
}

func TestFailureOffersOnlyWhatCanWork(t *testing.T) {
	_, dropped := play.View([]byte("a shopping list"))
	_, noServer := play.RoomURL("", "K7QXM4T")
	for _, c := range []struct {
		err   error
		title string
		way   play.Action
	}{
		{signaling.ErrUnreachable, "The server did not answer", play.Retry},
		{signaling.ErrRoomGone, "The room has gone", play.NewRoom},
		{signaling.ErrFull.Because("no place"), "The room is full", play.WatchInstead},
		{lockstep.ErrMismatch, "A different version", play.NewRoom},
		{lockstep.ErrHostGone, "The host has gone", play.NewRoom},
		{errors.New("odd"), "Something went wrong", play.Leave},
		{dropped, "That is not a recording", play.Leave},
		{noServer, "No server is set", play.PlayTheBot},
	} {
		p := play.Failure(fmt.Errorf("netcode: %w", c.err), false)
		assert.Equal(t, c.title, p.Title)
		assert.Equal(t, c.way, p.Choices[len(p.Choices)-1].Action, c.title)
		assert.Regexp(t, `^[A-Z].*\.$`, p.Notes[0])
	}
	assert.Equal(t, play.Retry, play.Failure(signaling.ErrFull, true).Choices[1].Action, "a spectator is not told to watch")
}

func TestWhatCanBeTypedIsSentWhole(t *testing.T) {
	typed := play.FitChat(strings.Repeat("ж", 123))
	chat, _ := play.Say(typed)
	assert.Equal(t, strings.Repeat("ж", 80), typed)
	assert.Equal(t, typed, chat.Text)
}

func TestFingerKeepsTheMalletThatItBeganWith(t *testing.T) {
	var grips play.Grips
	finger := func(id, x, y int) play.Finger { return play.Finger{ID: id, Place: fixed.V(x, y)} }
	grips.Follow([]play.Finger{finger(1, -40, 0), finger(2, 40, 55)}, 2)
	grips.Follow([]play.Finger{finger(3, -60, 0), finger(1, 30, 10), finger(2, 40, 30)}, 2)
	place, _ := grips.Place(0)
	assert.Equal(t, fixed.V(30, 10), place, "across the centre, and with a second finger in its half")
	_, held := grips.Place(1)
	assert.False(t, held, "a thumb that began off the table")

	grips.Follow([]play.Finger{finger(3, -60, 0)}, 2)
	place, _ = grips.Place(0)
	assert.Equal(t, fixed.V(-60, 0), place)
}
