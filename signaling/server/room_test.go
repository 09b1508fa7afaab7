//go:build !js

package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/signaling"
	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/signaling/server"
)

func TestMembersMeetSignalAndLeave(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		ann, bo := w.pair(options{})
		cy := w.join(bo.URL(), options{Name: "Cy"})
		cy.hears("joined Ann", "joined Bo")
		assert.Equal(w, []bool{true, false, false}, []bool{ann.Created(), bo.Created(), cy.Created()})
		assert.Equal(w, []string{"Ann", "Bo", "Cy"}, ann.names())
		assert.Regexp(w, `^ws://rooms.test/[2-9ACDEFHJKMNPRTUWXY]{7}$`, cy.URL())

		cy.says(ann, "one")
		cy.says(ann, "two")
		require.NoError(w, cy.Relay(bo.ID(), []byte{1, 2, 3}))
		cy.Close() // sends what is queued
		ann.hears("joined Cy", "signal Cy: one", "signal Cy: two", "left Cy")
		bo.hears("joined Cy", "left Cy")
		assert.Equal(w, signaling.Datagram{From: cy.ID(), Data: []byte{1, 2, 3}, At: time.Now()}, <-bo.Datagrams())
		assert.ErrorIs(w, cy.Err(), signaling.ErrClosed)
		assert.ErrorIs(w, cy.Signal(ann.ID(), nil), signaling.ErrClosed)
		assert.Greater(w, w.join(ann.URL(), options{}).ID(), cy.ID(), "ids are not reused")
	})
}

func TestRoomEndsWithItsLastMember(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		ann, bo := w.pair(options{})
		ann.Close()
		bo.Close()
		stats := w.stats()
		assert.Zero(w, stats.Rooms+stats.Connections)
		_ = w.refused(signaling.ErrNoRoom, ann.URL(), options{})
	})
}

func TestSignalsStayInTheirRoom(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		_, bo := w.pair(options{})
		w.join(base, options{}).says(bo, "from elsewhere")
		bo.hears()
		assert.EqualValues(w, 1, w.stats().Dropped["no_receiver"])
	})
}

func TestEveryFormOfALinkFindsTheRoom(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		w.join(base+"K7QXM?create", options{})
		for link, invitation := range map[string]string{
			"ws://rooms.test/k7qxm":                       "ws://rooms.test/K7QXM",
			"  <HTTP://Rooms.Test/k7-q xm/>.\r\n":         "http://rooms.test/K7QXM",
			"http://rooms.test/K7%20QXM?utm_source=chat":  "http://rooms.test/K7QXM",
			"http://rooms.test/?room=k7q-xm":              "http://rooms.test/K7QXM",
			"http://rooms.test/index.html?Code=K7Q+XM":    "http://rooms.test/K7QXM",
			"http://rooms.test/#k7q–xm":                   "http://rooms.test/K7QXM",
			"http://rooms.test/#/room/K7QXM":              "http://rooms.test/K7QXM",
			"http://rooms.test#name=x&room=ｋ７ｑｘｍ":         "http://rooms.test/K7QXM",
			"http://rooms.test/K7QXM#":                    "http://rooms.test/K7QXM",
			"localhost:8080/k7qxm":                        "ws://localhost:8080/K7QXM",
			"ws://mounted.test/signal/k7qxm?key=a-secret": "ws://mounted.test/signal/K7QXM",
			"ws://mounted.test/signal/#k7qxm":             "ws://mounted.test/signal/K7QXM",
		} {
			p, err := w.line().try(link, options{})
			require.NoError(w, err, link)
			assert.Equal(w, invitation, p.URL(), link)
			assert.False(w, p.Created(), link)
		}
		made := w.join("ws://mounted.test/signal/", options{})
		assert.Equal(w, "ws://mounted.test/signal/"+made.Room().Code, made.URL())
	})
}

func TestCreateHeedsItsValue(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		for query, cause := range map[string]protocol.Cause{"?create=false": protocol.ErrNoRoom, "?Create=0": protocol.ErrNoRoom, "?create=friday": protocol.ErrBadURL} {
			_ = w.refused(cause, base+"K7"+query, options{})
			assert.Equal(w, cause, w.line().raw(base+"K7"+query, nil).greet(plainHello()).Refusal.Cause, query)
		}
		assert.Zero(w, w.stats().Rooms)
		assert.True(w, w.join(base+"K7?create=Yes", options{}).Created())
		assert.NotNil(w, w.line().raw(base+"K8?CREATE=1", nil).greet(plainHello()).Welcome)
	})
}

func TestRefusalsNameTheCause(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		room := w.join(base, options{Game: "Hockey", Password: "sesame", Spectators: -1}).URL()
		assert.ErrorContains(w, w.refused(signaling.ErrNoRoom, base+"nope", options{Game: "hockey"}), "NOPE")
		assert.ErrorContains(w, w.refused(signaling.ErrNoRoom, room, options{Game: "chess"}), "chess")
		assert.ErrorContains(w, w.refused(signaling.ErrPassword, room+"?create", options{Game: "hockey"}), "needs a password")
		_ = w.refused(signaling.ErrPassword, room, options{Game: "hockey", Password: "Sesame"})
		_ = w.refused(signaling.ErrFull, room, options{Game: "hockey", Password: "sesame", Spectator: true})
		w.join(room, options{Game: " hockey", Password: "sesame\n"})

		for _, url := range []string{"", "K7QXM", "ftp://rooms.test/", "ws:///K7QXM", base + "K7$XM", base + "a/b?create", base + strings.Repeat("A", 33)} {
			_ = w.refused(signaling.ErrBadURL, url, options{})
		}
		for _, opts := range []options{
			{Players: 129}, {Players: -1}, {Spectators: 33}, {Seats: 3, Players: 2}, {Seats: 3, Quick: true}, {Quick: true, Password: "x"},
			{Name: strings.Repeat("é", 65)}, {Details: strings.Repeat("x", 1025)}, {Details: "\xff"}, {Key: "\xff"},
		} {
			_ = w.refused(signaling.ErrInvalid, base, opts)
		}
		assert.Equal(w, 1, w.stats().Rooms)

		w.stop()
		err := w.refused(signaling.ErrUnreachable, base+"?key=hunter2", options{})
		assert.ErrorContains(w, err, "rooms.test")
		assert.NotContains(w, err.Error(), "hunter2")
	})
}

func TestNamesAreOneLineOfText(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		r, hello := w.line().raw(base, nil), plainHello()
		hello.Name = " <b>Zoë</b>\r\n\x1b[2J\u202e 😀 "
		assert.Equal(w, "<b>Zoë</b> [2J 😀", r.greet(hello).Welcome.Room.Members[0].Name)
	})
}

func TestOneOfManyCreatesTheRoom(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		players, errs := w.together(16, base+"party?create", options{})
		require.Empty(w, errs)
		creators := 0
		for _, p := range players {
			if p.Created() {
				creators++
			}
			// Whenever each one came in, its events and its list name all the others.
			assert.Len(w, p.heard(), 15)
			assert.Equal(w, players[0].Room(), p.Room())
		}
		assert.Equal(w, 1, creators)
	})
}

func TestRaceForTheLastSeat(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		players, errs := w.together(2, w.join(base, options{Players: 2}).URL(), options{})
		require.Len(w, players, 1)
		assert.ErrorIs(w, errs[0], signaling.ErrFull)
	})
}

func TestCapacityCountsSeatsAndSpectatorsApart(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		first := w.join(base, options{Spectator: true})
		watching, errs := w.together(32, first.URL(), options{Spectator: true})
		assert.Len(w, watching, 31)
		assert.ErrorIs(w, errs[0], signaling.ErrFull)
		playing, _ := w.together(15, first.URL(), options{})
		assert.Len(w, playing, 15)
		_ = w.refused(signaling.ErrFull, first.URL(), options{Seats: 2})
		assert.Len(w, w.join(first.URL(), options{}).Room().Members, 48)
	})
}

func TestPublicList(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		assert.Empty(w, w.list("hockey"))
		w.join(base, options{Game: "hockey"})
		w.join(base, options{Game: "chess", Public: true})
		ann, bo := w.pair(options{Game: "hockey", Public: true, Players: 4, Details: "rink 1", Password: "x"})
		watcher := w.join(ann.URL(), options{Game: "hockey", Name: "Cy", Spectator: true, Password: "x"})
		want := signaling.Listing{Code: ann.Room().Code, Host: "Ann", Players: 2, Capacity: 4, Spectators: 1, Locked: true, Details: "rink 1"}
		time.Sleep(time.Minute)
		assert.Equal(w, []signaling.Listing{want}, w.list("Hockey"))

		ann.Close()
		watcher.hears("joined Ann", "joined Bo", "left Ann") // so Bo is the host
		assert.ErrorIs(w, watcher.SetDetails("graffiti"), signaling.ErrDenied)
		require.NoError(w, bo.SetDetails("rink 2"))
		watcher.hears("updated")
		want.Host, want.Players, want.Details = "Bo", 1, "rink 2"
		assert.Equal(w, []signaling.Listing{want}, w.list("hockey"))

		require.NoError(w, bo.SetPublic(false))
		assert.Empty(w, w.list("hockey"))
		time.Sleep(time.Minute)
		require.NoError(w, bo.SetPublic(true))
		assert.Equal(w, []signaling.Listing{want}, w.list("hockey"))
		bo.Close()
		watcher.Close()
		assert.Empty(w, w.list("hockey"))
	})
}

func TestListPutsOpenAndNewRoomsFirst(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		for i := range 110 {
			time.Sleep(time.Millisecond)
			w.join(base, options{Public: true, Players: 1 + i%2, Details: fmt.Sprint(i)})
		}
		rooms := w.list("")
		require.Len(w, rooms, 100)
		assert.Equal(w, []string{"109", "1", "108"}, []string{rooms[0].Details, rooms[54].Details, rooms[55].Details})
	})
}

func TestQuickMatchIsByGameAndSize(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		three := options{Game: "hockey", Quick: true, Players: 3}
		first := w.join(base, three)
		assert.True(w, w.join(base, options{Game: "chess", Quick: true, Players: 3}).Created())
		assert.True(w, w.join(base, options{Game: "hockey", Quick: true}).Created())
		time.Sleep(time.Hour)

		watching, couch := three, three
		watching.Spectator, couch.Seats = true, 2
		assert.Equal(w, first.URL(), w.join(base, watching).URL())
		second := w.join(base, three)
		assert.Equal(w, first.URL(), second.URL())
		assert.True(w, second.Room().Waiting, "a spectator is not counted")
		assert.NotEqual(w, first.URL(), w.join(base, couch).URL(), "two do not fit in one seat")
		third := w.join(base, three)
		assert.Equal(w, first.URL(), third.URL())
		assert.False(w, third.Room().Waiting)
		assert.Empty(w, w.list("hockey"))
	})
}

func TestQuickMatchFillsAndOneQuits(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		quick := options{Name: "P", Quick: true, Players: 4}
		players, _ := w.together(4, base, quick)
		for _, p := range players {
			p.heard()
		}
		players[3].Close()
		time.Sleep(time.Minute)
		for _, p := range players[:3] {
			p.hears("left P")
		}
		assert.True(w, w.join(base, quick).Created(), "a stranger is not sent into a running match")
		assert.Equal(w, players[0].URL(), w.join(players[0].URL(), quick).URL(), "the one who quit can come back by code")
	})
}

func TestQuickMatchSortsACrowd(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		players, errs := w.together(120, base, options{Quick: true, Players: 3})
		require.Empty(w, errs)
		for _, p := range players {
			require.Len(w, p.Room().Members, 3)
			assert.Equal(w, p.Room().Members[0].ID == p.ID(), p.Created())
		}
	})
}

func TestQuickMatchSkipsThoseWhoHaveGone(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		quick := options{Quick: true}
		w.join(base, quick).vanish()
		assert.True(w, w.join(base, quick).Created())
		w.join(base, quick)

		started := w.join(base, quick)
		require.NoError(w, started.SetPublic(false))
		started.hears("updated")
		assert.True(w, w.join(base, quick).Created())
	})
}

// A page under a path, or at another room's link, gives its own address as the server's.
func TestInvitationWorksWhateverPathWasDialed(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		host := w.join(base+"games/hockey/?room=friday&create", options{})
		typed, err := signaling.RoomURL(base+"OLDROOM", "friday")
		require.NoError(w, err)
		for _, url := range []string{host.URL(), typed} {
			assert.Equal(w, "FRIDAY", w.join(url, options{}).Room().Code)
		}
		_ = w.refused(signaling.ErrNoRoom, base+"a/b", options{})
	})
}

func TestAPasswordNeverOpensAnUnlockedRoomThatWasToBeMade(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		w.join(base+"friday?create", options{})
		for _, url := range []string{base + "friday?create", base + "#friday?create"} {
			_ = w.refused(signaling.ErrNotLocked, url, options{Password: "sesame"})
		}
		w.join(base+"friday", options{Password: "left over from another room"})
	})
}

func TestAPasswordIsTheSameFromEveryKeyboard(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		room := w.join(base, options{Password: "caf\u00e9 \ud55c \U0001f469\u200d\U0001f680"}).URL()
		for _, typed := range []string{"cafe\u0301 \u1112\u1161\u11ab", "\u3000caf\u00e9\u00a0\ud55c"} {
			w.join(room, options{Password: typed + "\u2003\U0001f469\u200d\U0001f680\r\n"})
		}
		_ = w.refused(signaling.ErrPassword, room, options{Password: "cafe \ud55c \U0001f469\u200d\U0001f680"})
	})
}

func TestAJoinTellsEachMemberOnlyOfTheNewcomer(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		hello := plainHello()
		hello.Changes, hello.Settings.Spectators = true, 32
		watching, plain := w.line().raw(base+"big?create", nil), w.line().raw(base+"big", nil)
		room := watching.greet(hello).Welcome.Room
		plain.enter()
		room = watching.next().Change.Apply(room)
		for range 32 {
			w.join(base+"big", options{Spectator: true})
			change := watching.next().Change
			assert.Less(w, len(protocol.Encode(change)), 40)
			room = change.Apply(room)
			assert.Equal(w, *plain.next().Room, room, "a client that did not ask for changes gets the whole room")
		}
	})
}

func TestAProbeIsAnsweredForAnyPage(t *testing.T) {
	inWorld(t, server.Config{Page: http.NotFoundHandler()}, func(w *world) {
		answer := httptest.NewRecorder()
		w.server.Load().ServeHTTP(answer, httptest.NewRequest(http.MethodHead, "/K7?"+protocol.ProbeQuery, nil))
		assert.Equal(w, http.StatusNoContent, answer.Code)
		assert.Equal(w, "*", answer.Header().Get("Access-Control-Allow-Origin"))
	})
}
