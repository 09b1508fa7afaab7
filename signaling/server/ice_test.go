//go:build !js

package server_test

import (
	"fmt"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pion/logging"
	"github.com/pion/stun/v4"
	"github.com/pion/turn/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/signaling"
	"github.com/instep-netcode/instep/signaling/server"
)

func expiry(t *testing.T, ice signaling.ICEServer) time.Time {
	seconds, _, _ := strings.Cut(ice.Username, ":")
	unix, err := strconv.ParseInt(seconds, 10, 64)
	require.NoError(t, err)
	return time.Unix(unix, 0)
}

// iceOf returns what a member of a server on loopback is offered.
func iceOf(t *testing.T, config server.Config) (servers []signaling.ICEServer, port uint16) {
	config.UDP = "127.0.0.1:0"
	s, err := server.New(config)
	require.NoError(t, err)
	defer s.Close()
	web := httptest.NewServer(s)
	defer web.Close()
	client, err := signaling.Dial(t.Context(), web.URL, options{})
	require.NoError(t, err)
	defer client.Close()
	return client.ICEServers(), s.UDPAddr().Port()
}

func TestICEServersNameThisServerOnly(t *testing.T) {
	for host, config := range map[string]server.Config{"127.0.0.1": {}, "[2001:db8::1]": {PublicIP: netip.MustParseAddr("2001:db8::1")}} {
		servers, port := iceOf(t, config)
		require.Len(t, servers, 2)
		assert.Equal(t, []string{fmt.Sprintf("stun:%s:%d", host, port)}, servers[0].URLs)
		assert.Equal(t, []string{fmt.Sprintf("turn:%s:%d?transport=udp", host, port)}, servers[1].URLs)
		assert.NotEmpty(t, servers[1].Credential)
	}
}

func TestExternalTURNGetsStandardCredentials(t *testing.T) {
	servers, _ := iceOf(t, server.Config{ExternalICE: []string{"turns:ice.test:443"}, ExternalSecret: "coturn's"})
	require.Len(t, servers, 2, "our STUN and their TURN")
	ice := servers[1]
	assert.Equal(t, []string{"turns:ice.test:443"}, ice.URLs)
	check := turn.LongTermTURNRESTAuthHandler("coturn's", logging.NewDefaultLoggerFactory().NewLogger("turn"))
	_, key, ok := check(&turn.RequestAttributes{Username: ice.Username, Realm: "r", Method: stun.MethodAllocate})
	assert.True(t, ok)
	assert.Equal(t, key, turn.GenerateAuthKey(ice.Username, "r", ice.Credential))
}

func TestWebSocketRelayHasLimitsByAddressAndInTotal(t *testing.T) {
	// Each limit's burst holds ten of these datagrams, and the two members are at two addresses.
	for passed, limits := range map[int]server.Limits{20: {RelayRatePerAddress: 24_000}, 10: {RelayRateTotal: 24_000}} {
		inWorld(t, server.Config{Limits: limits}, func(w *world) {
			ann, bo := w.pair(options{})
			for range 25 {
				require.NoError(w, ann.Relay(bo.ID(), make([]byte, 1000)))
				require.NoError(w, bo.Relay(ann.ID(), make([]byte, 1000)))
			}
			assert.EqualValues(w, 50-passed, w.stats().Dropped["over_rate"])
			assert.Equal(w, passed, len(ann.Datagrams())+len(bo.Datagrams()))
		})
	}
}
