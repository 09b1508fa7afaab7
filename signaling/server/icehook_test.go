//go:build !js

package server_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/signaling/server"
)

type iceHook = func(context.Context, server.Applicant) ([]server.ICEServer, error)

func hosted(credential string) []server.ICEServer {
	return []server.ICEServer{{URLs: []string{"turns:hosted.test:443"}, Username: "user", Credential: credential}}
}

func TestHookSuppliesEachMembersServers(t *testing.T) {
	var calls atomic.Int32
	hook := func(_ context.Context, a server.Applicant) ([]server.ICEServer, error) {
		return hosted(fmt.Sprint(a.Name, calls.Add(1))), nil
	}
	inWorld(t, server.Config{ICE: hook}, func(w *world) {
		ann := w.join(base, options{Name: "Ann"})
		assert.Equal(w, hosted("Ann1"), ann.ICEServers())
		w.list("")
		time.Sleep(11 * time.Minute)
		assert.Equal(w, hosted("Ann2"), ann.ICEServers())
		assert.Equal(w, hosted("Bo3"), w.join(ann.URL(), options{Name: "Bo"}).ICEServers())
	})
}

func TestBrokenHookHoldsNobodyUp(t *testing.T) {
	answers := func(servers ...server.ICEServer) iceHook {
		return func(context.Context, server.Applicant) ([]server.ICEServer, error) { return servers, nil }
	}
	for name, broken := range map[string]iceHook{
		"fails":  func(context.Context, server.Applicant) ([]server.ICEServer, error) { return nil, errors.New("503") },
		"panics": func(context.Context, server.Applicant) ([]server.ICEServer, error) { panic("no client") },
		"hangs": func(ctx context.Context, _ server.Applicant) ([]server.ICEServer, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		},
		"ignores its context": func(context.Context, server.Applicant) ([]server.ICEServer, error) {
			time.Sleep(50 * time.Second)
			return hosted("stale"), nil
		},
		"gives a bad URL":     answers(server.ICEServer{URLs: []string{"https://hosted.test"}}),
		"gives no URL":        answers(server.ICEServer{}),
		"gives no credential": answers(hosted("")...),
	} {
		t.Run(name, func(t *testing.T) {
			var works atomic.Bool
			var calls atomic.Int32
			hook := func(ctx context.Context, a server.Applicant) ([]server.ICEServer, error) {
				calls.Add(1)
				if works.Load() {
					return hosted("good"), nil
				}
				return broken(ctx, a)
			}
			inWorld(t, server.Config{ICE: hook}, func(w *world) {
				began := time.Now()
				ann := w.join(base, options{})
				assert.Less(w, time.Since(began), 3*time.Second)
				assert.Empty(w, ann.ICEServers())

				works.Store(true)
				time.Sleep(15 * time.Second)
				require.Equal(w, hosted("good"), ann.ICEServers())

				works.Store(false)
				time.Sleep(30 * time.Minute)
				assert.Equal(w, hosted("good"), ann.ICEServers(), "it keeps what it had")
				assert.True(w, ann.Connected())
				assert.Less(w, calls.Load(), int32(16), "the calls back off")
			})
		})
	}
}

func TestSlowHooksAnswerFollowsTheWelcome(t *testing.T) {
	hook := func(context.Context, server.Applicant) ([]server.ICEServer, error) {
		time.Sleep(4 * time.Second)
		return hosted("late"), nil
	}
	inWorld(t, server.Config{ICE: hook}, func(w *world) {
		ann := w.join(base, options{})
		assert.Empty(w, ann.ICEServers())
		time.Sleep(4 * time.Second)
		assert.Equal(w, hosted("late"), ann.ICEServers())
	})
}
