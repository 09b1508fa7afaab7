package main

import (
	"bufio"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/signaling/server"
)

const upgradeRequest = "GET /?x=1 HTTP/1.1\r\nHost: rooms.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n" +
	"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"

// viaShortcut serves handler and connects to it. The channel says when net/http has got the connection.
func viaShortcut(t *testing.T, handler http.HandlerFunc) (net.Conn, <-chan struct{}) {
	listener, err := (&net.ListenConfig{Control: deferAccept}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	passedOn := make(chan struct{})
	web := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0), ConnState: func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			close(passedOn)
		}
	}}
	go func() { _ = web.Serve(withShortcut(listener, web)) }()
	conn, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close(); web.Close() })
	return conn, passedOn
}

func TestShortcutTakesOnlyAWholeUpgrade(t *testing.T) {
	with := func(old, new string) string { return strings.Replace(upgradeRequest, old, new, 1) }
	cut := len(upgradeRequest) - 1
	for name, c := range map[string]struct {
		first, later string
		status       int
		taken        bool
	}{
		"whole":          {upgradeRequest, "", http.StatusSwitchingProtocols, true},
		"a bad key":      {with("AAAA", ""), "", http.StatusBadRequest, true},
		"in two pieces":  {upgradeRequest[:cut], upgradeRequest[cut:], http.StatusSwitchingProtocols, false},
		"after a pause":  {"", upgradeRequest, http.StatusSwitchingProtocols, false},
		"a large cookie": {with("Host", "Cookie: "+strings.Repeat("x", 5000)+"\r\nHost"), "", http.StatusSwitchingProtocols, false},
		"more behind it": {upgradeRequest + "\r\n\r\n", "", http.StatusSwitchingProtocols, false},
		"other capitals": {with("websocket", "WebSocket"), "", http.StatusSwitchingProtocols, false},
		"no host":        {with("Host", "Guest"), "", http.StatusBadRequest, false},
		"not a GET":      {with("GET", "POST"), "", http.StatusMethodNotAllowed, false},
		"not HTTP":       {"hello\r\n\r\n", "", http.StatusBadRequest, false},
		"a health check": {"GET /healthz HTTP/1.1\r\nHost: rooms.test\r\n\r\n", "", http.StatusOK, false},
	} {
		t.Run(name, func(t *testing.T) {
			rooms, err := server.New(server.Config{})
			require.NoError(t, err)
			t.Cleanup(func() { rooms.Close() })
			seen := make(chan *http.Request, 1)
			conn, passedOn := viaShortcut(t, func(w http.ResponseWriter, r *http.Request) {
				seen <- r
				rooms.ServeHTTP(w, r)
			})
			_, err = io.WriteString(conn, c.first)
			require.NoError(t, err)
			if !c.taken {
				<-passedOn
				_, _ = io.WriteString(conn, c.later) // a refusal may have closed the socket
			}
			response, err := http.ReadResponse(bufio.NewReader(conn), nil)
			require.NoError(t, err)
			defer response.Body.Close()
			assert.Equal(t, c.status, response.StatusCode)
			if !c.taken {
				return
			}
			r := <-seen
			assert.Nil(t, r.Context().Value(http.ServerContextKey), "net/http served it")
			assert.Equal(t, []string{conn.LocalAddr().String(), "rooms.test", "x=1"}, []string{r.RemoteAddr, r.Host, r.URL.RawQuery})
			if c.status == http.StatusBadRequest {
				reason, err := io.ReadAll(response.Body)
				require.NoError(t, err)
				assert.Contains(t, string(reason), "Sec-WebSocket-Key")
			}
		})
	}
}

func TestAPanicOnTheShortcutClosesOnlyItsSocket(t *testing.T) {
	conn, _ := viaShortcut(t, func(http.ResponseWriter, *http.Request) { panic("a fault") })
	_, err := io.WriteString(conn, upgradeRequest)
	require.NoError(t, err)
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Empty(t, answer)
}
