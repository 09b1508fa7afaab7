//go:build !js

package server_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"runtime"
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

var lasting = server.Config{Secret: "the same after a restart"}

func TestHeartbeatsOutlastAnIdleProxy(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		proxied := w.line()
		proxied.idleLimit = 30 * time.Second
		ann := proxied.join(base, options{Name: "Ann"})
		time.Sleep(time.Hour)
		ann.hears()

		ann.last().cut()
		time.Sleep(100 * time.Millisecond)
		ann.hears("disconnected Ann", "resumed Ann")
		assert.Equal(w, 1, ann.Stats().Resumes)
	})
}

func TestAClientNoticesThatItIsNotHeard(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		ann := w.join(base, options{Name: "Ann"})
		ann.last().stuck.Store(true)
		time.Sleep(8*time.Second + 100*time.Millisecond)
		ann.hears("disconnected Ann", "resumed Ann")
	})
}

// A hidden tab's timers may fire once a minute, but its messages still arrive.
func TestServerPingsAQuietClient(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		r := w.line().raw(base, nil)
		r.enter()
		for range 10 {
			require.Equal(w, protocol.KindPing, r.next().Kind)
			require.NoError(w, r.send([]byte{byte(protocol.KindPong)}))
		}
		r.endsWith(protocol.ErrUnavailable)
	})
}

func TestResumeWhileTheOldSocketLooksAlive(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		ann, bo := w.pair(options{Players: 2, Password: "x"})
		members, old := bo.Room().Members, bo.last()
		old.muted.Store(true)
		time.Sleep(8*time.Second + 100*time.Millisecond)
		bo.hears("disconnected Bo", "resumed Bo")
		ann.hears("returned Bo")

		old.cut()
		time.Sleep(time.Minute)
		ann.says(bo, "still there")
		bo.hears("signal Ann: still there")
		ann.hears()
		members[1].Resumes = 1
		assert.Equal(w, members, ann.Room().Members)
	})
}

func TestCheckFindsADeadSocketSooner(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		ann := w.join(base, options{Name: "Ann"})
		for range 10_000 {
			ann.Check()
			time.Sleep(time.Millisecond)
		}
		time.Sleep(5 * time.Second)
		ann.hears()
		ann.last().muted.Store(true)
		ann.Check()
		time.Sleep(2100 * time.Millisecond)
		ann.hears("disconnected Ann", "resumed Ann")
	})
}

func TestResumeCatchesUp(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		ann, bo := w.pair(options{})
		cy := w.join(ann.URL(), options{Name: "Cy"})
		bo.hears("joined Cy")
		bo.vanish()
		cy.Close()
		w.join(ann.URL(), options{Name: "Di"})
		assert.False(w, bo.Connected())
		bo.says(ann, "kept")
		require.NoError(w, bo.Relay(ann.ID(), []byte("stale")))
		ann.hears("joined Cy", "away Bo", "left Cy", "joined Di")

		bo.down.Store(false)
		time.Sleep(2 * time.Second)
		bo.hears("disconnected Bo", "resumed Bo", "left Cy", "joined Di")
		ann.hears("returned Bo", "signal Bo: kept")
		assert.Empty(w, ann.Datagrams())
		assert.Equal(w, signaling.Stats{Resumes: 1, Unsent: 1}, bo.Stats())
	})
}

func TestUpdateSurvivesADeadSocket(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		ann, bo := w.pair(options{})
		require.NoError(w, ann.SetHost(bo.ID()))
		bo.hears("updated")
		bo.last().muted.Store(true)
		require.NoError(w, bo.SetDetails("Bo's"))
		time.Sleep(10 * time.Second)
		assert.Equal(w, "Bo's", ann.Room().Details)

		require.NoError(w, ann.SetDetails("Ann's"))
		bo.last().cut()
		time.Sleep(10 * time.Second)
		assert.Equal(w, "Ann's", bo.Room().Details, "an update that was seen is not repeated")
	})
}

func TestClosedTabIsFreedByADeadline(t *testing.T) {
	slow(t)
	inWorld(t, server.Config{}, func(w *world) {
		ann, bo := w.pair(options{})
		bo.vanish()
		time.Sleep(14 * time.Second)
		ann.hears("away Bo")
		time.Sleep(3 * time.Second)
		ann.hears("left Bo")

		w.join(ann.URL(), options{Name: "Cy"})
		time.Sleep(time.Hour)
		bo.down.Store(false)
		time.Sleep(2 * time.Second)
		ann.hears("joined Cy", "joined Bo")
		assert.Equal(w, []string{"Ann", "Bo", "Cy"}, ann.names())
		assert.Equal(w, bo.ID(), ann.Room().Members[1].ID)
	})
}

func TestMachineThatLosesPowerIsFreed(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		ann, bo := w.pair(options{})
		bo.down.Store(true)
		bo.last().muted.Store(true)
		time.Sleep(50 * time.Second)
		ann.hears("away Bo", "left Bo")
		assert.Equal(w, 1, w.stats().Connections)
	})
}

func TestReloadWithAKeyReplacesTheGhost(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		ann, opts := w.join(base, options{Name: "Ann", Players: 2}), options{Name: "Bo", Key: "only Bo's"}
		first := w.join(ann.URL(), opts)
		second := w.join(ann.URL(), opts)
		ann.hears("joined Bo", "left Bo", "joined Bo")
		assert.ErrorIs(w, first.Err(), signaling.ErrReplaced)
		assert.Greater(w, second.ID(), first.ID())

		second.last().muted.Store(true) // it will not hear that it was replaced, and will try to resume
		third := w.join(ann.URL(), opts)
		time.Sleep(time.Minute)
		ann.hears("left Bo", "joined Bo")
		assert.ErrorIs(w, second.Err(), signaling.ErrReplaced)
		assert.NoError(w, third.Err())
	})
}

func TestGhostWithoutAKeyLocksNobodyOut(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		ann, bo := w.pair(options{Players: 2})
		bo.vanish()
		again := w.join(ann.URL(), options{Name: "Bo again"})
		ann.hears("away Bo", "left Bo", "joined Bo again")

		bo.down.Store(false)
		time.Sleep(time.Minute)
		ann.hears() // the room never holds too many
		again.Close()
		time.Sleep(2 * time.Second)
		ann.hears("left Bo again", "joined Bo")
	})
}

func TestRoomIsRebuiltAfterARestart(t *testing.T) {
	inWorld(t, lasting, func(w *world) {
		ann, bo := w.pair(options{Players: 3, Password: "x", Public: true, Details: "old"})
		gone := w.join(ann.URL(), options{Name: "Cy", Password: "x"})
		gone.Close()
		require.NoError(w, ann.SetDetails("new"))
		ann.heard()
		bo.heard()

		ann.down.Store(true)
		w.stop()
		time.Sleep(time.Minute)
		assert.NoError(w, bo.Err())
		w.start(lasting)
		time.Sleep(2 * time.Second)
		bo.hears("disconnected Bo", "resumed Bo", "away Ann")

		_ = w.refused(signaling.ErrPassword, ann.URL(), options{})
		late := w.join(ann.URL()+"?create", options{Name: "Di", Password: "x"})
		assert.Greater(w, late.ID(), gone.ID())
		_ = w.refused(signaling.ErrFull, ann.URL(), options{Password: "x"}) // Ann's place is kept

		ann.down.Store(false)
		time.Sleep(2 * time.Second)
		bo.hears("joined Di", "returned Ann")
		assert.Equal(w, []string{"Ann", "Bo", "Di"}, late.names())
		assert.Equal(w, []signaling.Listing{{Code: ann.Room().Code, Host: "Ann", Players: 3, Capacity: 3, Locked: true, Details: "new"}}, w.list(""))
	})
}

// dawdler is a log that lets other goroutines run at each line.
type dawdler struct{}

func (dawdler) Write(line []byte) (int, error) {
	for range 1000 {
		runtime.Gosched()
	}
	return len(line), nil
}

func TestStoppingReportsNobodyAway(t *testing.T) {
	log := slog.New(slog.NewTextHandler(dawdler{}, &slog.HandlerOptions{Level: slog.LevelDebug}))
	inWorld(t, server.Config{Logger: log}, func(w *world) {
		members, errs := w.together(15, w.join(base, options{Players: 16}).URL(), options{Name: "Bo"})
		require.Empty(w, errs)
		for _, m := range members {
			m.heard()
		}
		w.stop()
		for _, m := range members {
			m.hears("disconnected Bo")
		}
	})
}

func TestRebuildRepeatsNoID(t *testing.T) {
	slow(t)
	inWorld(t, lasting, func(w *world) {
		ann := w.join(base, options{})
		var last signaling.MemberID
		for range 10 {
			for range 40 {
				p := w.join(ann.URL(), options{})
				require.Greater(w, p.ID(), last)
				last = p.ID()
				p.Close()
			}
			ann.heard()
			w.stop()
			w.start(lasting)
			for synctest.Wait(); !ann.Connected(); synctest.Wait() {
				time.Sleep(10 * time.Millisecond)
			}
		}
	})
}

// Two servers stand for a cluster that was split.
func TestTwinRoomsThatGaveOutOneID(t *testing.T) {
	inWorld(t, lasting, func(w *world) {
		born, original, hello := time.Now(), w.server.Load(), plainHello()
		hello.Token = w.line().raw(base+"twin?create", nil).enter().Pass.Token
		w.start(lasting)
		w.line().raw(base, nil).greet(hello)
		first := w.line().raw(base+"twin", nil).enter()
		defer w.server.Swap(original).Close()

		time.Sleep(time.Until(born.Add(time.Duration(first.Self-2) * 10 * time.Millisecond)))
		second := w.join(base+"twin", options{})
		require.Equal(w, first.Self, second.ID())
		hello.Token = first.Pass.Token
		assert.ErrorIs(w, w.line().raw(base, nil).greet(hello).Refusal, signaling.ErrRoomGone)
		second.hears("joined Raw")
	})
}

func TestQuickMatchIsRebuiltAfterARestart(t *testing.T) {
	inWorld(t, lasting, func(w *world) {
		waiting := w.join(base, options{Quick: true})
		w.stop()
		w.start(lasting)
		time.Sleep(2 * time.Second)
		assert.Equal(w, waiting.URL(), w.join(base, options{Quick: true}).URL())
	})
}

func TestRestartWithoutASecretEndsTheRoom(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		ann := w.join(base, options{})
		w.stop()
		w.start(server.Config{})
		for range ann.Events() {
		}
		assert.ErrorIs(w, ann.Err(), signaling.ErrRoomGone)
	})
}

func TestTokenOpensOnlyItsOwnPlace(t *testing.T) {
	slow(t)
	inWorld(t, server.Config{}, func(w *world) {
		resume := func(token string) protocol.Message {
			hello := plainHello()
			hello.Token, hello.Name = token, "another name"
			return w.line().raw(base, nil).greet(hello)
		}
		r := w.line().raw(base+"mine?create", nil)
		token := r.enter().Pass.Token
		_, otherSignature, _ := strings.Cut(w.line().raw(base, nil).enter().Pass.Token, ".")
		body, _, _ := strings.Cut(token, ".")
		for _, forged := range []string{"x", body, body + ".", body + "." + otherSignature, "A" + token} {
			assert.ErrorIs(w, resume(forged).Refusal, signaling.ErrRoomGone)
		}
		assert.Equal(w, []signaling.Member{{ID: 1, Name: "Raw", Seats: 1, Resumes: 1}}, resume(token).Welcome.Room.Members)

		time.Sleep(time.Hour)
		later := w.join(base+"mine?create", options{Password: "x"})
		assert.ErrorIs(w, resume(token).Refusal, signaling.ErrRoomGone, "a later room with that code")
		later.Close()
		time.Sleep(24 * time.Hour)
		assert.ErrorIs(w, resume(token).Refusal, signaling.ErrRoomGone, "expired")
	})
}

func TestPassStaysFreshThroughALongMatch(t *testing.T) {
	slow(t)
	config := server.Config{ExternalICE: []string{"stun:ice.test", "turn:ice.test"}, ExternalSecret: "coturn's"}
	inWorld(t, config, func(w *world) {
		ann, bo := w.pair(options{})
		require.Len(w, ann.ICEServers(), 2)
		assert.Equal(w, signaling.ICEServer{URLs: []string{"stun:ice.test"}}, ann.ICEServers()[0])
		assert.NotEqual(w, ann.ICEServers()[1].Username, bo.ICEServers()[1].Username)
		bo.Close()
		for range 25 * 4 {
			time.Sleep(15 * time.Minute)
			assert.WithinRange(w, expiry(w.T, ann.ICEServers()[1]), time.Now().Add(15*time.Minute), time.Now().Add(30*time.Minute))
		}
		ann.last().cut()
		time.Sleep(time.Second)
		ann.hears("left Bo", "disconnected Ann", "resumed Ann")
	})
}

func TestDrain(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		s := w.server.Load()
		health := func() int {
			answer := httptest.NewRecorder()
			s.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/healthz", nil))
			return answer.Code
		}
		ann, bo := w.pair(options{})
		assert.Equal(w, http.StatusOK, health())
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		assert.ErrorIs(w, s.Drain(ctx), context.DeadlineExceeded)
		assert.Equal(w, http.StatusServiceUnavailable, health())
		_ = w.refused(signaling.ErrUnavailable, base, options{})

		bo.last().cut()
		time.Sleep(time.Second)
		bo.says(ann, "rooms go on")
		ann.hears("away Bo", "returned Bo", "signal Bo: rooms go on")
		time.AfterFunc(time.Minute, func() { ann.Close(); bo.Close() })
		assert.NoError(w, s.Drain(context.Background()))
		assert.Error(w, bo.Err())
	})
}
