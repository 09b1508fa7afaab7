//go:build !js

package recipes

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/signaling/server"
)

func inRealTime(t *testing.T) {
	if testing.Short() {
		t.Skip("plays in real time")
	}
	t.Parallel()
}

// newServer returns the URL of one that takes a credential for the identity.
func newServer(t *testing.T) string {
	rooms, err := server.New(server.Config{
		Identify: func(_ *http.Request, a server.Applicant) (string, error) { return a.Credential, nil },
	})
	require.NoError(t, err)
	web := httptest.NewServer(rooms)
	t.Cleanup(func() {
		rooms.Close()
		web.Close()
	})
	return "ws://" + web.Listener.Addr().String()
}

func join(t *testing.T, url string, opts netcode.Options) *Match {
	opts.Game = "race"
	match, err := netcode.Join(t.Context(), url, &Race{}, opts)
	require.NoError(t, err)
	t.Cleanup(func() { match.Close() })
	return match
}

// until allows a minute for what takes a moment on an idle machine.
func until(t *testing.T, what string, keys Keys, done func() bool, matches ...*Match) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain for %s", what)
		for _, match := range matches {
			_, err := match.Update(keys)
			require.NoError(t, err, what)
		}
	}
}

func hasRun(match *Match) func() bool {
	return func() bool {
		frame, race := match.Confirmed()
		return frame >= 0 && race.Distance[0] > 0 && race.Distance[1] > 0
	}
}

func isIn(phase lockstep.Phase, match *Match) func() bool {
	return func() bool { return match.Phase() == phase }
}

// savedFrame returns 0 until there is a save.
func savedFrame(path string) int {
	file, _ := os.ReadFile(path)
	saved, _ := lockstep.DescribeSave(file)
	return saved.Frame
}

func TestLAN(t *testing.T) {
	inRealTime(t)
	ann, err := CreateOnLAN(t.Context(), "127.0.0.1:0")
	require.NoError(t, err)
	defer ann.Close()
	until(t, "the room", Keys{}, isIn(lockstep.InLobby, ann), ann)
	bo, err := JoinOnLAN(t.Context(), strings.Split(ann.Status().Room.URL, "/")[2])
	require.NoError(t, err)
	defer bo.Close()
	until(t, "play", running, hasRun(bo), ann, bo)
}

func TestSaveAndResume(t *testing.T) {
	inRealTime(t)
	url, path := newServer(t), filepath.Join(t.TempDir(), "race.save")
	ann, bo := join(t, url+"/FIRST?create", netcode.Options{}), join(t, url+"/FIRST?create", netcode.Options{})
	until(t, "play", running, hasRun(bo), ann, bo)
	frame := bo.Frame()
	until(t, "a save of that play", Keys{}, func() bool {
		require.NoError(t, Save(bo, path))
		return savedFrame(path) > frame
	}, ann, bo)
	seat := ann.Status().Local
	require.NoError(t, ann.Close())
	require.NoError(t, bo.Close())

	bo, err := Resume(t.Context(), url+"/SECOND?create", path, bo.Secret())
	require.NoError(t, err)
	defer bo.Close()
	until(t, "the saved distances", Keys{}, hasRun(bo), bo)
	ann = join(t, url+"/SECOND?create", netcode.Options{Secret: ann.Secret()})
	until(t, "the return", Keys{}, isIn(lockstep.Running, ann), ann, bo)
	assert.Equal(t, seat, ann.Status().Local)
}

func TestTheHostRestartsAndEndsAnAbandonedRound(t *testing.T) {
	inRealTime(t)
	url, path := newServer(t)+"/TRACK?create", filepath.Join(t.TempDir(), "race.save")
	var replay bytes.Buffer
	host := func() (stop func()) {
		ctx, cancel := context.WithCancel(t.Context())
		var hosting sync.WaitGroup
		hosting.Go(func() { assert.NoError(t, Host(ctx, url, "the host's", path, &replay)) })
		t.Cleanup(hosting.Wait)
		return func() {
			cancel()
			hosting.Wait()
		}
	}
	// A player is turned away until the host has made its room.
	enter := func(name string) (match *Match) {
		until(t, "a seat for "+name, Keys{}, func() bool {
			if match == nil || match.Phase() == lockstep.Failed {
				time.Sleep(500 * time.Millisecond)
				match = join(t, strings.TrimSuffix(url, "?create"), netcode.Options{Credential: name})
			}
			_, _ = match.Update(Keys{})
			return len(match.Status().Local) > 0
		})
		return match
	}
	stop := host()
	ann, bo := enter("ann"), enter("bo")
	until(t, "play", running, hasRun(bo), ann, bo)
	frame := bo.Frame()
	until(t, "a save", Keys{}, func() bool { return savedFrame(path) > frame }, ann, bo)
	stop()
	assert.NotZero(t, replay.Len())

	host()
	bo, ann = enter("bo"), enter("ann")
	until(t, "the saved distances", Keys{}, hasRun(bo), ann, bo)
	assert.Equal(t, []int{1}, bo.Status().Local)

	watcher := join(t, url, netcode.Options{Spectate: true})
	require.NoError(t, ann.Close())
	require.NoError(t, bo.Close())
	until(t, "the end", Keys{}, func() bool {
		_, err := watcher.Update()
		require.NoError(t, err)
		return watcher.Phase() == lockstep.Over
	})
	cy, di := enter("cy"), enter("di")
	until(t, "another round", Keys{}, func() bool {
		cy.Rematch()
		di.Rematch()
		return di.Status().Round == 2
	}, cy, di)
}

func TestARankedResultNamesThoseWhoQuitOrFellSilent(t *testing.T) {
	inRealTime(t)
	url := newServer(t) + "/RANKED?create"
	host := join(t, url, netcode.Options{Dedicated: true, Players: 3, Closed: true})
	var referee Referee
	var standings []Standing
	refereeing := func(done func() bool) func() bool {
		return func() bool {
			events, err := host.Update()
			require.NoError(t, err)
			standings = append(standings, referee.Follow(host, events)...)
			return done()
		}
	}
	until(t, "the room", Keys{}, refereeing(isIn(lockstep.InLobby, host)))
	as := func(name string) *Match { return join(t, url, netcode.Options{Credential: name}) }
	ann, bo, cy := as("ann"), as("bo"), as("cy")
	until(t, "the start", Keys{}, refereeing(func() bool { return host.Frame() > 30 }), ann, bo, cy)
	require.NoError(t, bo.Close())
	until(t, "cy's absence", Keys{}, refereeing(func() bool { return host.Status().Seats[cy.Status().Local[0]].Presence == lockstep.Absent }), ann)
	until(t, "the result", running, refereeing(func() bool { return standings != nil }), ann)
	assert.ElementsMatch(t, []Standing{{"ann", true, true}, {"bo", false, false}, {"cy", false, false}}, standings)
}

func TestARoundAgainstOneselfIsNotRanked(t *testing.T) {
	inRealTime(t)
	url := newServer(t) + "/RANKED?create"
	host := join(t, url, netcode.Options{Dedicated: true, Players: 2, Closed: true})
	var referee Referee
	reaches := func(phase lockstep.Phase) func() bool {
		return func() bool {
			events, err := host.Update()
			require.NoError(t, err)
			require.Empty(t, referee.Follow(host, events))
			return host.Phase() == phase
		}
	}
	until(t, "the room", Keys{}, reaches(lockstep.InLobby))
	ann, twin := join(t, url, netcode.Options{Credential: "ann"}), join(t, url, netcode.Options{Credential: "ann"})
	until(t, "the end", running, reaches(lockstep.Over), ann, twin)
	// The event may follow the phase, once its frame is confirmed.
	until(t, "the rematch", Keys{}, func() bool {
		ann.Rematch()
		twin.Rematch()
		return reaches(lockstep.Running)()
	}, ann, twin)
}

func TestAPlayersRoomDoesNotPassAsRanked(t *testing.T) {
	inRealTime(t)
	url := newServer(t)
	quick := func() *Match {
		match := join(t, url, netcode.Options{Quick: true})
		until(t, "the room", Keys{}, func() bool { return match.Status().Room.Code != "" }, match)
		return match
	}
	maker, visitor := quick(), quick()
	assert.ErrorIs(t, CheckRanked(maker), ErrUnranked)
	assert.ErrorIs(t, CheckRanked(visitor), ErrUnranked)

	host := join(t, url+"/RANKED", netcode.Options{Dedicated: true, Players: 2})
	until(t, "the host's room", Keys{}, func() bool { return host.Status().Room.Code != "" })
	guest := join(t, url+"/RANKED", netcode.Options{})
	until(t, "the guest's entry", Keys{}, func() bool {
		require.NoError(t, CheckRanked(guest))
		return guest.Status().Room.Code != ""
	}, guest)
	assert.NoError(t, CheckRanked(guest))
}
