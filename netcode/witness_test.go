//go:build !js

package netcode

import (
	"context"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/netcode/internal/testnet"
	"github.com/instep-netcode/instep/signaling/server"
)

func TestOnlyARemoteServerIsAWitness(t *testing.T) {
	for name, c := range map[string]struct {
		url    string
		inGame bool
		want   []bool
	}{
		"remote":          {"ws://server.test/", false, []bool{true, false, true}},
		"in a game":       {"ws://server.test/", true, nil},
		"on this machine": {"ws://localhost/", false, nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				network := testnet.New(t)
				rooms, err := server.New(server.Config{InGame: c.inGame})
				require.NoError(t, err)
				defer rooms.Close()
				web := &http.Server{Handler: rooms}
				defer web.Close()
				go func() { _ = web.Serve(network) }()

				machine := network.Host()
				m := newMesh(place{URL: c.url}, Options{DialContext: machine.DialContext}.withDefaults(1))
				var heard []bool
				m.witness = func(reachable bool) { heard = append(heard, reachable) }
				ctx, stop := context.WithCancel(t.Context())
				var running sync.WaitGroup
				running.Go(func() { assert.NoError(t, m.Run(ctx, newInbox())) })
				time.Sleep(time.Second)
				machine.CutTCP(false)
				time.Sleep(time.Second)
				stop()
				running.Wait()
				assert.Equal(t, c.want, heard)
			})
		})
	}
}
