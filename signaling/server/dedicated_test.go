//go:build !js

package server_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/signaling"
	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/signaling/server"
)

var (
	dedicated = options{Dedicated: true, Name: "Host", Key: "the host's", Players: 2}
	withKey   = server.Config{Secret: "sixteen letters!"}
)

func with(opts options, change func(*options)) options {
	change(&opts)
	return opts
}

func TestADedicatedHostTakesNoPlaceAndKeepsTheRole(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		host := w.join(base, with(dedicated, func(o *options) { o.Public = true }))
		assert.Equal(w, []signaling.Listing{{Code: host.Room().Code, Host: "Host", Capacity: 2, Dedicated: true}}, w.list(""))
		assert.Equal(w, 256, host.Room().Spectators)
		ann, bo := w.join(host.URL(), options{Name: "Ann"}), w.join(host.URL(), options{Name: "Bo"})
		_ = w.refused(signaling.ErrFull, host.URL(), options{})
		require.NoError(w, host.SetHost(ann.ID()))
		synctest.Wait()
		assert.Equal(w, host.ID(), bo.Room().Host)

		bo.heard()
		host.Close()
		bo.hears("left Host")
		assert.Zero(w, bo.Room().Host)
		assert.ErrorIs(w, ann.SetDetails("mine now"), signaling.ErrDenied)
		assert.Empty(w, w.list(""))
	})
}

func TestGuestsReachOnlyTheDedicatedHost(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		host := w.join(base, dedicated)
		ann := w.join(host.URL(), options{Name: "Ann", Spectator: true})
		assert.ErrorIs(w, ann.Signal(ann.ID()+1, nil), signaling.ErrDenied)
		assert.ErrorIs(w, ann.Relay(ann.ID()+1, nil), signaling.ErrDenied)
		for _, kind := range []protocol.Kind{protocol.KindSignal, protocol.KindDatagram} {
			r := w.line().raw(host.URL(), nil)
			r.enter()
			require.NoError(w, r.send(protocol.EncodeData(kind, ann.ID(), []byte("psst"))))
			r.endsWith(protocol.ErrDenied)
		}
		assert.NotContains(w, ann.heard(), "signal Raw: psst")
		assert.Empty(w, ann.Datagrams())
		host.heard()
		ann.says(host, "up")
		host.says(ann, "down")
		host.hears("signal Ann: up")
		ann.hears("signal Host: down")
	})
}

func TestADedicatedHostReclaimsItsRoom(t *testing.T) {
	ends := map[string]func(player){
		"its socket lingers": func(host player) { host.last().muted.Store(true); host.down.Store(true) },
		"it was killed":      func(host player) { host.vanish(); time.Sleep(time.Minute) },
		"it said goodbye":    func(host player) { host.Close(); time.Sleep(time.Minute) },
	}
	for name, end := range ends {
		for _, url := range []string{base, base + "rink", base + "rink?create"} {
			t.Run(name+" "+url, func(t *testing.T) {
				inWorld(t, server.Config{}, func(w *world) {
					old := w.join(url, dedicated)
					guest, pest := w.join(old.URL(), options{}), w.join(old.URL(), options{Key: "pest", Spectator: true})
					require.NoError(w, old.Kick(pest.ID()))
					time.Sleep(5 * time.Second)
					end(old)

					host := w.join(url, with(dedicated, func(o *options) { o.Players = 3 }))
					assert.Equal(w, old.URL(), host.URL())
					assert.True(w, host.Created())
					assert.Greater(w, host.ID(), pest.ID())
					assert.Equal(w, 3, host.Room().Players)
					assert.Equal(w, []string{"Host"}, host.names())
					assert.ErrorIs(w, guest.Err(), signaling.ErrHostGone)
					_ = w.refused(signaling.ErrKicked, host.URL(), options{Key: "pest"})
					assert.Equal(w, host.ID(), w.join(host.URL(), options{}).Room().Host)

					old.down.Store(false)
					time.Sleep(time.Minute)
					assert.Error(w, old.Err())
					assert.NoError(w, host.Err(), "an earlier run does not displace a later one")
				})
			})
		}
	}
}

func TestARoomIsHeldForItsDedicatedHost(t *testing.T) {
	for _, guests := range []int{0, 1} {
		inWorld(t, server.Config{}, func(w *world) {
			const url = base + "rink?create"
			other := with(dedicated, func(o *options) { o.Key = "another's" })
			host := w.join(url, dedicated)
			_ = w.refused(signaling.ErrDenied, url, other)
			_ = w.refused(signaling.ErrInvalid, url, options{Key: dedicated.Key})
			stayers, _ := w.together(guests, url, options{})
			host.vanish()
			for _, wait := range []time.Duration{0, 130 * time.Second} {
				time.Sleep(wait)
				_ = w.refused(signaling.ErrHostGone, url, options{})
				_ = w.refused(signaling.ErrDenied, url, other)
			}
			time.Sleep(10 * time.Second)
			assert.Zero(w, w.stats().Rooms)
			for _, guest := range stayers {
				assert.ErrorIs(w, guest.Err(), signaling.ErrRoomGone)
			}
			w.join(url, other)
		})
	}
}

func TestWhoCannotBeADedicatedHostOrMakeARoom(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		room := w.join(base, options{Key: dedicated.Key}).URL()
		_ = w.refused(signaling.ErrDenied, room, dedicated)
		for _, change := range []func(*options){
			func(o *options) { o.Key = "" }, func(o *options) { o.Seats = 1 },
			func(o *options) { o.Spectator = true }, func(o *options) { o.Spectators = 257 },
		} {
			_ = w.refused(signaling.ErrInvalid, base, with(dedicated, change))
		}
		watcher := options{Spectator: true, JoinOnly: true}
		for _, url := range []string{base, base + "new?create"} {
			assert.ErrorContains(w, w.refused(signaling.ErrNoRoom, url, watcher), "Dedicated")
		}
		w.join(room+"?create", watcher)
	})
}

func TestADedicatedRoomOutlastsItsServer(t *testing.T) {
	t.Run("a guest rebuilds it", func(t *testing.T) {
		inWorld(t, withKey, func(w *world) {
			host := w.join(base, dedicated)
			guest := w.join(host.URL(), options{Name: "Ann"})
			host.down.Store(true)
			w.stop()
			w.start(withKey)
			time.Sleep(3 * time.Second)
			_ = w.refused(signaling.ErrHostGone, host.URL(), options{})
			host.down.Store(false)
			time.Sleep(3 * time.Second)
			assert.Equal(w, host.ID(), guest.Room().Host)
			assert.True(w, guest.Room().Members[0].Dedicated)
			w.join(host.URL(), options{})
		})
	})
	t.Run("a guest of an earlier run is first back", func(t *testing.T) {
		inWorld(t, withKey, func(w *world) {
			stale := w.join(w.join(base, dedicated).URL(), options{})
			stale.vanish()
			host := w.join(base, dedicated)
			guest := w.join(host.URL(), options{Name: "Ann"})
			host.down.Store(true)
			guest.down.Store(true)
			w.stop()
			w.start(withKey)
			for _, p := range []player{stale, guest, host} {
				p.down.Store(false)
				time.Sleep(3 * time.Second)
			}
			assert.Equal(w, []string{"Host", "Ann"}, host.names())
			assert.ErrorIs(w, stale.Err(), signaling.ErrHostGone)
		})
	})
	t.Run("the host makes it again, with ids that repeat none", func(t *testing.T) {
		inWorld(t, server.Config{}, func(w *world) {
			w.join(base, dedicated)
			host := w.join(base, dedicated)
			time.Sleep(time.Minute)
			guest := w.join(host.URL(), options{})
			require.NoError(w, host.SetDetails("rink"))
			synctest.Wait()
			host.down.Store(true)
			w.stop()
			w.start(server.Config{})
			squatter := w.join(guest.URL()+"?create", options{})
			host.down.Store(false)
			time.Sleep(10 * time.Second)
			squatter.Close()
			time.Sleep(3 * time.Second)
			assert.ErrorIs(w, guest.Err(), signaling.ErrRoomGone)
			again := w.join(guest.URL(), options{})
			assert.Greater(w, again.ID(), guest.ID())
			assert.Equal(w, host.ID(), again.Room().Host)
			assert.Equal(w, "rink", again.Room().Details)
		})
	})
}

func TestQuickMatchFillsADedicatedRoomAndNeverMergesIt(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		quick := options{Quick: true, Players: 4}
		older := w.join(base, quick)
		host := w.join(base, with(dedicated, func(o *options) { o.Quick, o.Players = true, 4 }))
		guest := w.join(host.URL(), options{})
		require.NoError(w, host.SetMergeable(true))
		time.Sleep(5 * time.Second)
		assert.Len(w, older.names(), 1)

		require.NoError(w, older.SetWaiting(false))
		synctest.Wait()
		assert.Equal(w, guest.URL(), w.join(base, quick).URL())
		host.vanish()
		younger := w.join(base, quick)
		assert.NotEqual(w, guest.URL(), younger.URL())
		require.NoError(w, younger.SetMergeable(true))
		host.down.Store(false)
		time.Sleep(10 * time.Second)
		assert.Len(w, younger.names(), 1)
		assert.Equal(w, guest.URL(), w.join(base, quick).URL())
	})
}

func TestAPlayerChangesItsSeats(t *testing.T) {
	inWorld(t, withKey, func(w *world) {
		ann, bo := w.pair(options{Players: 4})
		assert.ErrorIs(w, bo.SetSeats(4), signaling.ErrFull)
		assert.ErrorIs(w, bo.SetSeats(0), signaling.ErrInvalid)
		require.NoError(w, bo.SetSeats(3))
		synctest.Wait()
		w.stop()
		w.start(withKey)
		time.Sleep(3 * time.Second)
		_ = w.refused(signaling.ErrFull, ann.URL(), options{})
		require.NoError(w, bo.SetSeats(2))
		synctest.Wait()
		assert.Equal(w, 1, ann.Room().FreeSeats())
	})
}

// Everybody is behind one address and has the longest name, and no datagram takes a direct link.
func TestTheLargestRoomFitsTheDefaultLimits(t *testing.T) {
	slow(t)
	inWorld(t, withKey, func(w *world) {
		party := w.line()
		host := party.join(base, with(dedicated, func(o *options) { o.Players = 128 }))
		var guests []player
		for i := range 128 + 256 {
			guests = append(guests, party.join(host.URL(), options{Name: fmt.Sprint(strings.Repeat("<", 60), i), Spectator: i >= 128}))
		}
		_ = party.refused(signaling.ErrFull, host.URL(), options{})
		_ = party.refused(signaling.ErrFull, host.URL(), options{Spectator: true})

		for _, guest := range guests {
			for _, size := range []int{1500, 200, 200, 200, 200, 200, 200, 200, 200} {
				require.NoError(w, host.Signal(guest.ID(), make([]byte, size)))
			}
			synctest.Wait()
		}
		drain := func(p player) (n int) {
			for ; len(p.Datagrams()) > 0; n++ {
				<-p.Datagrams()
			}
			return n
		}
		for range 2 * 30 {
			for _, guest := range guests {
				require.NoError(w, host.Relay(guest.ID(), make([]byte, 100)))
				require.NoError(w, guest.Relay(host.ID(), make([]byte, 10)))
			}
			time.Sleep(time.Second / 30)
			require.Equal(w, len(guests), drain(host))
			for _, guest := range guests {
				require.Equal(w, 1, drain(guest))
			}
		}
		assert.Zero(w, host.Stats().Resumes)

		for _, p := range append(guests, host) {
			go func() {
				for range p.Events() {
				}
			}()
		}
		w.stop()
		w.start(withKey)
		time.Sleep(10 * time.Second)
		for _, guest := range guests {
			require.True(w, guest.Connected())
			member, _ := host.Room().Member(guest.ID())
			require.NotEmpty(w, member.Name)
		}
	})
}

func TestQuickMatchPrefersARoomWherePlayersWait(t *testing.T) {
	quick := options{Quick: true}
	for name, newRoom := range map[string]func(*world){
		"at a dedicated host":    func(w *world) { w.join(base+"younger", with(dedicated, func(o *options) { o.Quick = true })) },
		"in a room of their own": func(*world) {},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, server.Config{}, func(w *world) {
				older := w.join(base+"older", with(dedicated, func(o *options) { o.Quick = true }))
				require.NoError(w, older.SetWaiting(false))
				time.Sleep(time.Second)
				newRoom(w)
				waiter := w.join(base, quick)
				require.NoError(w, older.SetWaiting(true))
				time.Sleep(time.Minute)
				assert.Equal(w, waiter.URL(), w.join(base, quick).URL())
				assert.Equal(w, older.URL(), w.join(base, quick).URL())
			})
		})
	}
}
