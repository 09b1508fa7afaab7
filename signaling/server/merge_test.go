//go:build !js

package server_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/signaling/server"
)

// waiting makes a quick room of its own for that many players, and leaves it out of quick match.
func (w *world) waiting(players int, opts options) []player {
	opts.Quick = true
	time.Sleep(time.Millisecond)
	first := w.join(base, opts)
	require.True(w, first.Created())
	require.NoError(w, first.SetWaiting(false))
	group := []player{first}
	for len(group) < players {
		group = append(group, w.join(first.URL(), opts))
	}
	first.heard()
	return group
}

func (p player) waitsAgain() {
	require.NoError(p.world, p.SetMergeable(true))
	require.NoError(p.world, p.SetWaiting(true))
}

func TestARoomWaitsAgainUntilItStopsForGood(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		quick := options{Quick: true}
		ann, visitor := w.join(base, quick), w.join(base, quick)
		require.NoError(w, ann.SetWaiting(true))
		ann.heard()
		assert.False(w, ann.Room().Waiting, "it is full")
		visitor.Close()
		require.NoError(w, ann.SetWaiting(true))
		ann.heard()
		visitor = w.join(base, quick)
		assert.Equal(w, ann.URL(), visitor.URL())

		visitor.Close()
		require.NoError(w, ann.StopWaiting())
		ann.heard()
		require.NoError(w, ann.SetWaiting(true))
		private := w.join(base, options{Players: 2})
		require.NoError(w, private.SetWaiting(true))
		private.heard()
		assert.True(w, w.join(base, quick).Created())
	})
}

func TestQuickMatchIsByPool(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		old, fresh := w.join(base, options{Quick: true, Pool: "1"}), w.join(base, options{Quick: true, Pool: "2"})
		old.waitsAgain()
		fresh.waitsAgain()
		time.Sleep(5 * time.Second)
		assert.NotEqual(w, old.URL(), fresh.URL())
		assert.Equal(w, fresh.URL(), w.join(base, options{Quick: true, Pool: "2"}).URL())
	})
}

func TestWaitingRoomsMerge(t *testing.T) {
	inWorld(t, lasting, func(w *world) {
		older, younger := w.waiting(2, options{Players: 4}), w.waiting(2, options{Players: 4})
		watcher := w.join(younger[0].URL(), options{Spectator: true})
		keyed := w.join(younger[0].URL(), options{Spectator: true, Key: "mine"})
		url, id := older[0].URL(), younger[0].ID()
		older[0].waitsAgain()
		younger[0].waitsAgain()
		time.Sleep(2 * time.Second)
		for _, p := range append(younger, watcher, older[1]) {
			assert.Equal(w, url, p.URL())
			assert.Len(w, p.Room().Members, 6)
			assert.False(w, p.Created())
			assert.Equal(w, older[0].ID(), p.Room().Host)
		}
		assert.Equal(w, id, younger[0].ID())
		assert.False(w, watcher.Room().Waiting)
		assert.Equal(w, 1, w.stats().Rooms)

		w.restart(lasting)
		assert.Len(w, watcher.Room().Members, 6)
		reloaded := w.join(url, options{Spectator: true, Key: "mine"})
		assert.Error(w, keyed.Err())
		assert.Equal(w, reloaded.ID(), reloaded.Room().Members[5].ID, "a newcomer's id is the highest")
	})
}

func TestManyWaitingRoomsAllFill(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		var alone []player
		for range 12 {
			alone = append(alone, w.waiting(1, options{Players: 3})...)
		}
		for _, p := range alone {
			p.waitsAgain()
		}
		time.Sleep(10 * time.Second)
		for _, p := range alone {
			assert.Len(w, p.Room().Members, 3)
		}
	})
}

func TestRoomsThatMustNotMerge(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		older, unwilling, tooMany := w.waiting(2, options{Players: 4})[0], w.waiting(1, options{Players: 4})[0], w.waiting(3, options{Players: 4})[0]
		older.waitsAgain()
		require.NoError(w, unwilling.SetWaiting(true))
		time.Sleep(5 * time.Second)
		require.NoError(w, unwilling.StopWaiting())
		tooMany.waitsAgain()
		time.Sleep(5 * time.Second)
		assert.Equal(w, 3, w.stats().Rooms)
	})
}

func TestAMoverWhoseRoomHasFilledWaitsAgain(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		older, younger := w.waiting(1, options{})[0], w.waiting(1, options{})[0]
		younger.down.Store(true)
		older.waitsAgain()
		younger.waitsAgain()
		time.Sleep(2 * time.Second)
		require.False(w, younger.Connected())
		w.join(older.URL(), options{})
		younger.down.Store(false)
		time.Sleep(3 * time.Second)
		assert.True(w, younger.Created())
		assert.Equal(w, younger.URL(), w.join(base, options{Quick: true}).URL())
	})
}

func TestQuickMatchSendsAKickedPlayerElsewhere(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		quick := options{Quick: true}
		ann, bo := w.join(base, quick), w.join(base, quick)
		require.NoError(w, ann.Kick(bo.ID()))
		bo.Close()
		ann.waitsAgain()
		ann.heard()

		again := bo.join(base, quick)
		again.waitsAgain()
		time.Sleep(time.Minute)
		assert.NotEqual(w, ann.URL(), again.URL())
		assert.Zero(w, again.Stats().Resumes)
		assert.Equal(w, ann.URL(), w.join(base, quick).URL())
	})
}

func TestQuickMatchNeverPairsAnIdentityWithItself(t *testing.T) {
	ann := options{Quick: true, Credential: "ann's ticket", Key: "first"}
	twin := with(ann, func(o *options) { o.Key = "second" })
	bo := options{Quick: true, Credential: "bo's ticket"}
	scenarios := map[string]func(w *world){
		"on arrival": func(w *world) {
			first := w.join(base, ann)
			assert.NotEqual(w, first.URL(), w.join(base, twin).URL())
			assert.Equal(w, first.URL(), w.join(base, bo).URL(), "no seat is held for the one who was turned away")
		},
		"when both arrive at once": func(w *world) {
			both, _ := w.together(2, base, options{Quick: true, Credential: ann.Credential})
			require.Len(w, both, 2)
			assert.NotEqual(w, both[0].URL(), both[1].URL())
		},
		"at a dedicated host": func(w *world) {
			host := w.join(base, with(dedicated, func(o *options) { o.Quick, o.Credential = true, ann.Credential }))
			first := w.join(base, ann)
			assert.Equal(w, host.URL(), first.URL())
			assert.NotEqual(w, host.URL(), w.join(base, twin).URL())
			first.vanish()
			assert.NotEqual(w, host.URL(), w.join(base, with(ann, func(o *options) { o.Key = "third" })).URL(), "the first may play on over its link")
		},
		"by a merge": func(w *world) {
			older, younger := w.waiting(1, ann)[0], w.waiting(1, twin)[0]
			older.waitsAgain()
			younger.waitsAgain()
			time.Sleep(5 * time.Second)
			assert.NotEqual(w, older.URL(), younger.URL())
			assert.Zero(w, younger.Stats().Resumes)
		},
		"by two merges at once": func(w *world) {
			var alone []player
			for _, opts := range []options{bo, ann, twin} {
				opts.Players = 3
				alone = append(alone, w.waiting(1, opts)...)
			}
			for _, p := range alone {
				p.waitsAgain()
			}
			time.Sleep(5 * time.Second)
			assert.Equal(w, alone[0].URL(), alone[1].URL())
			assert.Zero(w, alone[2].Stats().Resumes)
		},
		"but lets it return, watch or come by code": func(w *world) {
			url := w.join(base, ann).URL()
			assert.Equal(w, url, w.join(base, ann).URL())
			assert.Equal(w, url, w.join(base, with(twin, func(o *options) { o.Key, o.Spectator = "", true })).URL())
			assert.Equal(w, url, w.join(url, twin).URL())
		},
	}
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) { inWorld(t, server.Config{Identify: accounts}, scenario) })
	}
}
