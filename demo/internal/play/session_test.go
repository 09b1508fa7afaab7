package play_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/fixed"
	"github.com/instep-netcode/instep/netcode"
)

// party is people in one match, on links in memory and in virtual time.
type party struct {
	t       *testing.T
	people  []*person
	mu      sync.Mutex
	inboxes map[lockstep.PeerID]netcode.Inbox
	lastID  lockstep.PeerID
}

type person struct {
	play.Session
	input   hockey.Input
	remarks []play.Remark
}

func atParty(t *testing.T, test func(t *testing.T, p *party)) {
	if testing.Short() {
		t.Skip("it plays whole rounds")
	}
	synctest.Test(t, func(t *testing.T) {
		p := &party{t: t, inboxes: map[lockstep.PeerID]netcode.Inbox{}}
		defer func() {
			for len(p.people) > 0 {
				p.leave(p.people[0])
			}
		}()
		test(t, p)
	})
}

type partyLink struct {
	*party
	self lockstep.PeerID
}

func (l partyLink) Run(ctx context.Context, in netcode.Inbox) error {
	l.mu.Lock()
	in.Enter(l.self, l.self == 1)
	for id, other := range l.inboxes {
		in.Connect(id)
		other.Connect(l.self)
	}
	l.inboxes[l.self] = in
	l.mu.Unlock()
	<-ctx.Done()
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.inboxes, l.self)
	for _, other := range l.inboxes {
		other.Disconnect(l.self)
	}
	return nil
}

func (l partyLink) Send(to lockstep.PeerID, data []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if in := l.inboxes[to]; in != nil {
		in.Receive(l.self, data)
	}
}

func options(name string, seats int, goals uint8) netcode.Options {
	o := play.Options(name)
	o.Players, o.Seats, o.Lobby, o.Settings, o.Seed = seats, seats, seats > 2, hockey.Rules{Goals: goals}, 1
	return o
}

// openGoal keeps a mallet out of the way.
var openGoal = hockey.PointAt(fixed.V(0, -45))

func (p *party) join(o netcode.Options) *person {
	p.lastID++
	match, err := netcode.Over(p.t.Context(), partyLink{p, p.lastID}, &hockey.World{}, o)
	require.NoError(p.t, err)
	return p.add(play.Session{Match: match, Situation: play.Situation{Online: true}})
}

func (p *party) practise(o netcode.Options) *person {
	match, bot, err := play.Practice(p.t.Context(), o)
	require.NoError(p.t, err)
	return p.add(play.Session{Match: match, Bot: bot})
}

func (p *party) add(session play.Session) *person {
	who := &person{Session: session, input: openGoal}
	p.people = append(p.people, who)
	p.until("a seat", func() bool { return who.Begun && who.HasSeat() })
	return who
}

func (p *party) leave(who *person) {
	p.people = slices.DeleteFunc(p.people, func(other *person) bool { return other == who })
	require.NoError(p.t, who.Match.Close())
	if who.Bot != nil {
		require.NoError(p.t, who.Bot.Close())
	}
}

func (p *party) until(what string, holds func() bool) {
	p.t.Helper()
	for end := time.Now().Add(10 * time.Minute); !holds(); time.Sleep(time.Second / 60) {
		require.True(p.t, time.Now().Before(end), "gave up waiting for %s", what)
		for _, who := range p.people {
			events, err := who.Update(time.Now(), who.input)
			require.NoError(p.t, err)
			for _, event := range events {
				if remark, ok := event.Value.(play.Remark); ok {
					who.remarks = append(who.remarks, remark)
				}
			}
		}
	}
}

func (p *party) wait(d time.Duration) {
	end := time.Now().Add(d)
	p.until("the time", func() bool { return time.Now().After(end) })
}

func (p *party) untilPrompt(who *person, name string) play.Prompt {
	p.t.Helper()
	p.until("prompt "+name, func() bool { return who.Prompt().Name == name })
	return who.Prompt()
}

func (who *person) world() hockey.World {
	_, world, _ := who.Match.View()
	return *world
}

func TestRematchAloneWithABotInARoom(t *testing.T) {
	atParty(t, func(t *testing.T, p *party) {
		ann := p.join(options("Ann", 2, 1))
		require.NoError(t, ann.Do(play.Start))
		p.untilPrompt(ann, play.Result)
		require.NoError(t, ann.Do(play.Rematch))
		p.until("a new round", func() bool { return ann.Round == 2 })
	})
}

func TestResultKeepsItsNames(t *testing.T) {
	atParty(t, func(t *testing.T, p *party) {
		both := []*person{p.join(options("Ann", 2, 1)), p.join(options("Bob", 2, 1))}
		p.until("play", func() bool { return both[0].Round == 1 })
		var bot hockey.Bot
		rng := newRand()
		p.until("Ann to score", func() bool {
			world := both[0].world()
			both[0].input = bot.Play(&world, 0, rng)
			return both[0].Prompt().Name == play.Result && both[1].Prompt().Name == play.Result
		})
		team := both[0].Winner
		winner, loser := both[team], both[1-team]
		title := []string{"Ann wins", "Bob wins"}[team]
		assert.Equal(t, "You win!", winner.Prompt().Title)
		p.leave(winner)
		p.until("the seat to be free", func() bool { return play.Seated(loser.Seats) == 1 })
		assert.Equal(t, title, loser.Prompt().Title)

		newcomer := p.join(options("Cy", 2, 1))
		assert.Equal(t, play.TeamNames[team]+" won the last round", p.untilPrompt(newcomer, play.Result).Title)
		assert.Equal(t, title, loser.Prompt().Title)
		require.NoError(t, errors.Join(newcomer.Do(play.Rematch), loser.Do(play.Rematch)))
		p.until("a new round", func() bool { return newcomer.Round == 2 })
	})
}

func TestLobbyNamesSidesAndMarks(t *testing.T) {
	atParty(t, func(t *testing.T, p *party) {
		host, bob := p.join(options("Ann", 4, 7)), p.join(options("Bob", 4, 7))
		require.NoError(t, bob.Rename(" Robert "))
		p.until("the name", func() bool { return host.Cards()[1].Name == "Robert" })
		assert.Equal(t, []string{"Waiting for Robert to be ready."}, host.Prompt().Notes)
		assert.Equal(t, play.None, host.Prompt().Choices[1].Action)

		require.NoError(t, bob.ChangeSides())
		p.until("the other side", func() bool { return bob.Local[0] == 2 })
		require.NoError(t, bob.PressSeat(1))
		p.until("the seat", func() bool { return host.Cards()[1].Name == "Robert" && host.Cards()[2].Open })

		require.NoError(t, host.PressSeat(1))
		assert.True(t, host.Cards()[1].Marked)
		p.leave(bob)
		p.until("the seat to be free", func() bool { return host.Cards()[1].Open })
		p.join(options("Cy", 4, 7))
		p.until("the newcomer", func() bool { return host.Cards()[1].Name == "Cy" })
		assert.False(t, host.Cards()[1].Marked)
		require.NoError(t, host.PressSeat(1))
		p.wait(3 * time.Second)
		assert.Equal(t, play.Card{Name: "Cy", Detail: "remove?", Marked: true, Pressable: true}, host.Cards()[1])

		require.NoError(t, host.Do(host.Prompt().Back))
		assert.Equal(t, play.Leaving, host.Prompt().Name, "Escape asks first")
		require.NoError(t, host.Do(host.Prompt().Back))
		assert.Equal(t, play.Lobby, host.Prompt().Name)
	})
}

func TestShotClockGoesOnAfterAPause(t *testing.T) {
	atParty(t, func(t *testing.T, p *party) {
		ann := p.join(options("Ann", 2, 7))
		p.join(options("Bob", 2, 7))
		p.until("a held puck", func() bool { return ann.world().Stage == hockey.Rally && ann.world().Timer < 200 })
		require.NoError(t, ann.OpenMenu())
		p.wait(5 * time.Second)
		left := ann.world().Timer
		require.NoError(t, ann.Do(play.Resume))
		p.wait(2 * play.Beat)
		assert.True(t, ann.Paused, "it counts down first")
		assert.Empty(t, p.people[1].Prompt().Name, "and shows everybody the table")
		p.until("play", func() bool { return !ann.Paused })
		assert.Equal(t, hockey.Rally, ann.world().Stage)
		assert.InDelta(t, left, ann.world().Timer, 3)
	})
}

func TestPlayerWhoWasAwayIsToldWhyTheScoreChanged(t *testing.T) {
	atParty(t, func(t *testing.T, p *party) {
		ann, bob := p.join(options("Ann", 2, 0)), p.join(options("Bob", 2, 0))
		p.wait(time.Second)
		p.people = []*person{ann}
		var bot hockey.Bot
		rng := newRand()
		p.until("two goals", func() bool {
			world := ann.world()
			ann.input = bot.Play(&world, 0, rng)
			return world.Score[0] == 2
		})
		assert.Equal(t, "Bob is away. The seat is kept.", ann.Notice())
		p.people, ann.input = append(p.people, bob), openGoal
		p.wait(5 * time.Second)
		require.NotEmpty(t, bob.remarks)
		assert.Regexp(t, `^You were out of touch.* The score is 2:\d, not \d:\d\.$`, bob.remarks[len(bob.remarks)-1])
		assert.Empty(t, ann.remarks)
	})
}

func TestPracticeWaitsWhileHiddenAndSurvivesAReload(t *testing.T) {
	atParty(t, func(t *testing.T, p *party) {
		me := p.practise(options("Me", 2, 7))
		p.until("a goal", func() bool { return me.world().Score[1] > 0 })
		score, frame := me.world().Score, me.Frame
		time.Sleep(5 * time.Minute) // a hidden tab may get no tick
		require.NoError(t, me.Hide())
		p.until("the pause", func() bool { return me.Paused })
		assert.Less(t, me.Frame-frame, play.FrameRate)
		p.wait(time.Second)

		o := options("Me", 2, 7)
		var err error
		o.Resume, err = me.Match.Save()
		require.NoError(t, err)
		p.leave(me)
		me = p.practise(o)
		p.until("play", func() bool { return me.Phase == lockstep.Running && me.Trouble() == "" })
		assert.Equal(t, score, me.world().Score)
		assert.Equal(t, []int{0}, me.Local)
		assert.Equal(t, play.BotName, me.Seats[1].Name)
	})
}

// brokenFile takes one write, as a command does that is then stopped.
type brokenFile struct{ writes int }

func (f *brokenFile) Write(data []byte) (int, error) {
	if f.writes++; f.writes > 1 {
		return 0, io.ErrClosedPipe
	}
	return len(data), nil
}

func (*brokenFile) Close() error { return nil }

func TestViewingSkipsWaitsAndNamesEachWinner(t *testing.T) {
	atParty(t, func(t *testing.T, p *party) {
		o, tape := options("Me", 2, 1), &play.Tape{Copy: &brokenFile{}}
		o.Record = tape
		me := p.practise(o)
		p.wait(time.Second)
		require.NoError(t, me.OpenMenu())
		p.wait(2 * time.Minute)
		require.NoError(t, me.Do(play.Resume))
		// The match says "You win!", and a recording has nobody to call that.
		result := func() string { return strings.Replace(p.untilPrompt(me, play.Result).Title, "You win!", "Me wins", 1) }
		first := result()
		p.wait(time.Minute)
		require.NoError(t, me.Do(play.Rematch))
		p.until("a new round", func() bool { return me.Round == 2 })
		second := result()
		p.leave(me)
		assert.True(t, tape.CopyStopped())
		file, err := tape.Finish()
		require.NoError(t, err)

		v, err := play.View(file)
		require.NoError(t, err)
		var captions []string
		var still time.Duration
		for v.Frame() < v.Frames() {
			_, err := v.Update(time.Second / 20)
			require.NoError(t, err)
			if v.Caption() != "" {
				captions, still = append(captions, v.Caption()), still+time.Second/20
			}
		}
		want := []string{"Round 1", "The players paused here. The wait is skipped.", "Round 1", "Round 1: " + first, "Round 2", "Round 2: " + second}
		assert.Equal(t, want, slices.Compact(captions))
		assert.Less(t, still, 15*time.Second, "two countdowns, two results and a second of the pause")
		assert.Len(t, v.Rounds, 1)
	})
}
