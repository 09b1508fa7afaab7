//go:build !js

package server_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/signaling"
	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/signaling/server"
)

func TestBadMessageClosesOnlyItsSocket(t *testing.T) {
	long := strings.Repeat("x", 2000)
	for name, c := range map[string]struct {
		frame []byte
		cause protocol.Cause
	}{
		"empty":         {nil, protocol.ErrProtocol},
		"unknown kind":  {[]byte{200}, protocol.ErrProtocol},
		"short signal":  {[]byte{byte(protocol.KindSignal), 0}, protocol.ErrProtocol},
		"broken JSON":   {[]byte{byte(protocol.KindUpdate), '{'}, protocol.ErrProtocol},
		"second hello":  {protocol.Encode(plainHello()), protocol.ErrProtocol},
		"server's kind": {protocol.Encode(protocol.Room{}), protocol.ErrProtocol},
		"long details":  {protocol.Encode(protocol.Update{Details: &long}), protocol.ErrInvalid},
		"long datagram": {protocol.EncodeData(protocol.KindDatagram, 1, make([]byte, protocol.MaxDatagram+1)), protocol.ErrTooLarge},
		"long signal":   {protocol.EncodeData(protocol.KindSignal, 1, make([]byte, protocol.MaxSignal+1)), protocol.ErrTooLarge},
		"huge":          {make([]byte, 4<<20), protocol.ErrTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, server.Config{}, func(w *world) {
				ann, bo := w.pair(options{})
				r := w.line().raw(ann.URL(), nil)
				r.enter()
				require.NoError(w, r.send(c.frame))
				r.endsWith(c.cause)
				bo.says(ann, "fine")
				ann.hears("joined Raw", "away Raw", "signal Bo: fine")
				assert.Equal(w, map[protocol.Cause]uint64{c.cause: 1}, w.stats().Refusals)
			})
		})
	}
}

func TestMalformedWebSocketFrameClosesOnlyItsSocket(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		ann, bo := w.pair(options{})
		_, err := bo.last().ends[1].Write([]byte{0xFF, 0x80, 0, 0, 0, 0}) // reserved bits and opcode
		require.NoError(w, err)
		time.Sleep(time.Second)
		bo.hears("disconnected Bo", "resumed Bo")
		ann.hears("away Bo", "returned Bo")
	})
}

func TestBadGreetings(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		w.line().raw(base, nil).endsWith(protocol.ErrUnavailable) // says nothing

		r := w.line().raw(base, nil)
		require.NoError(w, r.Write(context.Background(), websocket.MessageText, []byte(`{"type":"join"}`)))
		r.endsWith(protocol.ErrProtocol)

		r = w.line().raw(base, nil)
		require.NoError(w, r.send([]byte{byte(protocol.KindPing)}))
		r.endsWith(protocol.ErrProtocol)

		assert.ErrorIs(w, w.line().raw(base, nil).greet(protocol.Hello{Version: 2}).Refusal, signaling.ErrVersion)
		time.Sleep(2 * time.Second)
		assert.Zero(w, w.stats().Connections, "a refused client cannot stay")
	})
}

func TestSpectatorCannotUpdateBehindTheClientsBack(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		ann, hello := w.join(base, options{}), plainHello()
		hello.Seats = 0
		r := w.line().raw(ann.URL(), nil)
		r.greet(hello)
		require.NoError(w, r.send(protocol.Encode(protocol.Update{Public: new(true)})))
		r.endsWith(protocol.ErrDenied)
		assert.Empty(w, w.list(""))
	})
}

func TestFloodsAreEnded(t *testing.T) {
	slow(t)
	for name, frame := range map[string][]byte{
		"signals":   protocol.EncodeData(protocol.KindSignal, 7, nil),
		"datagrams": protocol.EncodeData(protocol.KindDatagram, 7, nil),
		"updates":   protocol.Encode(protocol.Update{}),
		"pongs":     {byte(protocol.KindPong)},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, server.Config{}, func(w *world) {
				r := w.line().raw(base, nil)
				r.enter()
				for sent := 0; sent < 100_000 && (sent%500 > 0 || len(w.stats().Refusals) == 0); sent++ {
					require.NoError(w, r.send(frame))
				}
				r.endsWith(protocol.ErrRateLimited)
			})
		})
	}
}

func TestFullRoomOpensAllItsLinksAtOnce(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		players, _ := w.together(16, base+"all?create", options{})
		for _, from := range players {
			from.heard()
		}
		for _, from := range players {
			for _, to := range players {
				for _, size := range []int{5000, 200, 200, 200, 200, 200, 200, 200, 200} {
					require.NoError(w, from.Signal(to.ID(), make([]byte, size)))
				}
			}
		}
		for _, p := range players {
			assert.Len(w, p.heard(), 16*9)
		}
	})
}

func TestRelayCarriesAFullMatchAndASnapshot(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		players, _ := w.together(16, base+"all?create", options{})
		var sent, received int
		relay := func(to player, size int) {
			require.NoError(w, players[0].Relay(to.ID(), make([]byte, size)))
			sent++
		}
		for range 5 * 60 {
			for _, to := range players[1:] {
				relay(to, 60)
			}
			for range 7 { // 550 KB a second
				relay(players[1], signaling.MaxDatagram)
			}
			time.Sleep(time.Second / 60)
			for _, p := range players {
				for ; len(p.Datagrams()) > 0; received++ {
					<-p.Datagrams()
				}
			}
		}
		assert.Equal(w, sent, received)
		assert.ErrorIs(w, players[0].Relay(1, make([]byte, signaling.MaxDatagram+1)), signaling.ErrTooLarge)
		assert.ErrorIs(w, players[0].Signal(1, make([]byte, signaling.MaxSignal+1)), signaling.ErrTooLarge)
	})
}

func TestRelayDropsWhatIsOverTheRate(t *testing.T) {
	inWorld(t, server.Config{Limits: server.Limits{RelayRate: 24_000}}, func(w *world) {
		ann, bo := w.pair(options{})
		for range 100 {
			require.NoError(w, ann.Relay(bo.ID(), make([]byte, 1000)))
		}
		assert.EqualValues(w, 90, w.stats().Dropped["over_rate"])
		assert.Len(w, bo.Datagrams(), 10)
		ann.hears()
	})
}

func TestSlowReaderHurtsOnlyItself(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		ann, bo := w.pair(options{})
		slow := w.line().raw(ann.URL(), nil).enter().Self
		for range 100 {
			require.NoError(w, ann.Signal(slow, make([]byte, signaling.MaxSignal)))
			require.NoError(w, ann.Relay(slow, make([]byte, 1000)))
		}
		ann.says(bo, "at once")
		bo.hears("joined Raw", "signal Ann: at once")
		assert.Greater(w, w.stats().Dropped["slow_reader"], uint64(100))
		time.Sleep(20 * time.Second)
		ann.hears("joined Raw", "away Raw")
	})
}

func TestUnreadDatagramsAreDroppedAndCounted(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		ann, bo := w.pair(options{})
		for range 600 {
			require.NoError(w, ann.Relay(bo.ID(), nil))
			synctest.Wait()
		}
		ann.says(bo, "not held up")
		bo.hears("signal Ann: not held up")
		assert.Equal(w, 600, len(bo.Datagrams())+bo.Stats().Unread)
		assert.NotZero(w, bo.Stats().Unread)
	})
}

func TestLimitsOnConnectionsAndRooms(t *testing.T) {
	inWorld(t, server.Config{Limits: server.Limits{Connections: 6, ConnectionsPerAddress: 3, Rooms: 3, RoomsPerAddress: 2}}, func(w *world) {
		home := w.line()
		first, second := home.join(base, options{}), home.join(base, options{})
		assert.ErrorContains(w, home.refused(signaling.ErrRateLimited, base, options{}), "2 rooms")
		synctest.Wait()
		home.join(first.URL(), options{})
		assert.ErrorContains(w, home.refused(signaling.ErrRateLimited, first.URL(), options{}), "3 connections")

		w.join(base, options{})
		assert.ErrorContains(w, w.refused(signaling.ErrUnavailable, base, options{}), "3 rooms")
		synctest.Wait()
		w.together(2, first.URL(), options{})
		assert.ErrorContains(w, w.refused(signaling.ErrUnavailable, first.URL(), options{}), "6 connections")

		second.Close()
		synctest.Wait()
		for range 20 {
			p, err := home.try(base, options{})
			if err != nil {
				assert.ErrorContains(w, err, "too often")
				return
			}
			p.Close()
			synctest.Wait()
		}
		w.Fatal("dialing is not limited")
	})
}

func TestLANPartyFitsBehindOneAddress(t *testing.T) {
	slow(t)
	inWorld(t, server.Config{}, func(w *world) {
		party := w.line()
		for range 250 {
			party.join(party.join(base, options{}).URL(), options{})
		}
		assert.Equal(w, 500, w.stats().Members)
	})
}

func TestGuessingIsSlow(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		guesser, locked := w.line(), w.join(base, options{Password: "x"}).URL()
		member := guesser.join(locked, options{Password: "x"})
		for i := range 50 {
			guesser.join(fmt.Sprint(base, "made", i, "?create"), options{})
			_ = guesser.refused(signaling.ErrInvalid, base+"unused?create", options{Seats: 3, Players: 2})
			_ = guesser.refused(signaling.ErrNoRoom, fmt.Sprint(base, i), options{})
			_ = guesser.refused(signaling.ErrPassword, locked, options{Password: fmt.Sprint(i)})
		}
		_ = guesser.refused(signaling.ErrRateLimited, locked, options{Password: "x"})
		_ = guesser.refused(signaling.ErrRateLimited, base+"probe?create", options{})
		w.join(locked, options{Password: "x"})

		guesser.wires[0].cut()
		time.Sleep(100 * time.Millisecond)
		assert.Equal(w, 1, member.Stats().Resumes, "members on that network still resume")
		time.Sleep(time.Second)
		guesser.join(locked, options{Password: "x"})
	})
}

func TestAddressBehindProxies(t *testing.T) {
	var seen netip.Addr
	config := server.Config{
		TrustedProxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")},
		Limits:         server.Limits{ConnectionsPerAddress: 1},
		Admit:          func(_ *http.Request, a server.Applicant) error { seen = a.Address; return nil },
	}
	inWorld(t, config, func(w *world) {
		via := func(peer string, forwarded ...string) raw {
			return (&line{world: w, ip: netip.MustParseAddr(peer)}).raw(base, http.Header{"X-Forwarded-For": forwarded})
		}
		for want, r := range map[string]raw{
			"192.0.2.1":   via("192.0.2.1", "203.0.113.9"), // not a proxy
			"192.0.2.2":   via("10.0.0.1", "203.0.113.9, 192.0.2.2"),
			"192.0.2.3":   via("10.0.0.1", "203.0.113.9", "192.0.2.3:4711,10.0.0.2"),
			"192.0.2.4":   via("::ffff:10.0.0.1", "::ffff:192.0.2.4"),
			"2001:db8::1": via("10.0.0.1", "[2001:db8::1]:4711"),
			"10.0.0.3":    via("10.0.0.3", "203.0.113.9, unknown"),
		} {
			r.enter()
			assert.Equal(w, want, seen.String())
		}
		via("10.0.0.9", "192.0.2.2").endsWith(protocol.ErrRateLimited)
		via("10.0.0.9", "2001:db8::2").endsWith(protocol.ErrRateLimited) // the same /64
	})
}

func TestOrigins(t *testing.T) {
	inWorld(t, server.Config{Origins: []string{"*.Games.test", "https://one.test/"}}, func(w *world) {
		for origin, allowed := range map[string]bool{
			"https://rooms.test": true, "http://rooms.test:3000": true, "http://localhost:5173": true, "http://[::1]:80": true,
			"https://a.games.test": true, "https://A.games.test:8443": true, "https://one.test": true,
			"http://one.test": false, "https://evilgames.test": false, "https://rooms.test.evil.test": false,
			"https://localhost.evil.test": false, "null": false, "%": false,
		} {
			m := w.line().raw(base, http.Header{"Origin": {origin}}).greet(plainHello())
			if assert.Equal(w, allowed, m.Welcome != nil, origin) && !allowed {
				assert.ErrorIs(w, m.Refusal, signaling.ErrOrigin)
			}
		}
	})
	inWorld(t, server.Config{Origins: []string{"*"}}, func(w *world) {
		w.line().raw(base, http.Header{"Origin": {"https://anywhere.test"}}).enter()
		w.line().raw(base, http.Header{"Origin": {"null"}}).enter()
	})
}

func TestAdmissionHook(t *testing.T) {
	var asked []server.Applicant
	config := server.Config{Admit: func(r *http.Request, a server.Applicant) error {
		asked = append(asked, a)
		if a.Credential != "paid" || a.Resuming || r.URL.Query().Get("region") != "eu" {
			return errors.New("buy the game first")
		}
		return nil
	}}
	inWorld(t, config, func(w *world) {
		assert.EqualError(w, w.refused(signaling.ErrDenied, base, options{}), "buy the game first")
		ann := w.join(base+"k7?create&region=eu", options{Game: "Hockey", Name: "Ann", Credential: "paid"})
		ann.last().cut()
		time.Sleep(time.Second)
		assert.ErrorIs(w, ann.Err(), signaling.ErrDenied)
		want := server.Applicant{Address: ann.ip, Game: "hockey", Code: "K7", Name: "Ann", Credential: "paid"}
		assert.Equal(w, want, asked[1])
		want.Resuming = true
		assert.Equal(w, want, asked[2])
	})
}

func TestLogsHoldNoSecrets(t *testing.T) {
	var logs bytes.Buffer
	config := server.Config{Secret: "hush-hush-hush-hush", Logger: slog.New(slog.NewTextHandler(&logs, &slog.HandlerOptions{Level: slog.LevelDebug}))}
	inWorld(t, config, func(w *world) {
		ann := w.join(base+"hushcode?create&key=hush", options{Name: "Ann\nlevel=ERROR", Password: "hush1", Key: "hush2", Credential: "hush3"})
		_ = w.refused(signaling.ErrPassword, ann.URL(), options{Password: "hush4"})
		ann.last().cut()
		time.Sleep(time.Second)
	})
	assert.Contains(t, logs.String(), `name="Ann level=ERROR" resumed=true`)
	assert.Contains(t, logs.String(), "code=password")
	assert.NotRegexp(t, "(?i)hush|eyJ", logs.String()) // tokens start with eyJ
}

func TestBadConfigIsRefused(t *testing.T) {
	for hint, config := range map[string]server.Config{
		"positive":           {Limits: server.Limits{Rooms: -1}},
		"16 random":          {Secret: "short"},
		"*.example.com":      {Origins: []string{"["}},
		"first port":         {RelayPorts: [2]uint16{9, 8}},
		"turn:example.com":   {ExternalICE: []string{"turn://ice.test"}},
		"static-auth-secret": {ExternalICE: []string{"turn:ice.test"}},
		"turn: URL":          {ExternalSecret: "x"},
		"is not an ICE":      {ExternalICE: []string{"turn:ice.test:port"}, ExternalSecret: "x"},
		"like turn:":         {ExternalICE: []string{"turn:me:pass@ice.test"}, ExternalSecret: "x"},
		"no turn: URL":       {ExternalICE: []string{"stun:ice.test"}, ExternalSecret: "x"},
		"leave the path out": {Origins: []string{"https://example.com/game/"}},
		"public IP":          {PublicIP: netip.IPv4Unspecified()},
		"UDP address":        {UDP: "127.0.0.1"},
	} {
		_, err := server.New(config)
		assert.ErrorContains(t, err, hint)
	}
}
