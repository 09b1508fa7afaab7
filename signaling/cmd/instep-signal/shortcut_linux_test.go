package main

import (
	"bufio"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/signaling/server"
)

const upgradeRequest = "GET /?x=1 HTTP/1.1\r\nHost: rooms.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n" +
	"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"

func listen(t *testing.T) net.Listener {
	listener, err := (&net.ListenConfig{Control: deferAccept}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return listener
}

func send(t *testing.T, address, text string) net.Conn {
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = io.WriteString(conn, text)
	require.NoError(t, err)
	return conn
}

// viaShortcut sends text, and only then serves handler, so that the text is there when the
// connection is accepted. The channel says when net/http has got the connection.
func viaShortcut(t *testing.T, listener net.Listener, text string, handler http.HandlerFunc) (net.Conn, <-chan struct{}) {
	conn := send(t, listener.Addr().String(), text)
	passedOn := make(chan struct{})
	web := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0), ConnState: func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			close(passedOn)
		}
	}}
	go func() { _ = web.Serve(withShortcut(listener, web)) }()
	t.Cleanup(func() { web.Close() })
	return conn, passedOn
}

func requirePassedOn(t *testing.T, passedOn <-chan struct{}) {
	select {
	case <-passedOn:
	default:
		t.Fatal("the shortcut served it")
	}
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
		"a bad host":     {with("rooms.test", "rooms test"), "", http.StatusBadRequest, false},
		"a host by URL":  {with("/?x=1 HTTP/1.1\r\nHost", "http://rooms.test/ HTTP/1.1\r\nGuest"), "", http.StatusBadRequest, false},
		"a bad name":     {with("Host", "Origin : https://other.test\r\nHost"), "", http.StatusBadRequest, false},
		"another HTTP":   {with("1.1", "2.0"), "", http.StatusHTTPVersionNotSupported, false},
		"an expectation": {with("Host", "Expect: more\r\nHost"), "", http.StatusExpectationFailed, false},
		"not a GET":      {with("GET", "POST"), "", http.StatusMethodNotAllowed, false},
		"not HTTP":       {"hello\r\n\r\n", "", http.StatusBadRequest, false},
		"a health check": {"GET /healthz HTTP/1.1\r\nHost: rooms.test\r\n\r\n", "", http.StatusOK, false},
	} {
		t.Run(name, func(t *testing.T) {
			rooms, err := server.New(server.Config{})
			require.NoError(t, err)
			t.Cleanup(func() { rooms.Close() })
			seen := make(chan *http.Request, 1)
			conn, passedOn := viaShortcut(t, listen(t), c.first, func(w http.ResponseWriter, r *http.Request) {
				seen <- r
				rooms.ServeHTTP(w, r)
			})
			if c.later != "" {
				<-passedOn
				_, err = io.WriteString(conn, c.later)
				require.NoError(t, err)
			}
			response, err := http.ReadResponse(bufio.NewReader(conn), nil)
			require.NoError(t, err)
			defer response.Body.Close()
			assert.Equal(t, c.status, response.StatusCode)
			if !c.taken {
				requirePassedOn(t, passedOn)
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
	conn, _ := viaShortcut(t, listen(t), upgradeRequest, func(http.ResponseWriter, *http.Request) { panic("a fault") })
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Empty(t, answer)
}

// failsOnce is a listener that is out of descriptors at first.
type failsOnce struct {
	net.Listener
	failed bool
}

func (l *failsOnce) Accept() (net.Conn, error) {
	if !l.failed {
		l.failed = true
		return nil, &net.OpError{Op: "accept", Err: syscall.EMFILE}
	}
	return l.Listener.Accept()
}

func TestNetHTTPSeesAcceptingRecover(t *testing.T) {
	listener, byNetHTTP := &failsOnce{Listener: listen(t)}, make(chan bool, 2)
	send(t, listener.Addr().String(), upgradeRequest)
	viaShortcut(t, listener, upgradeRequest, func(_ http.ResponseWriter, r *http.Request) {
		byNetHTTP <- r.Context().Value(http.ServerContextKey) != nil
	})
	assert.ElementsMatch(t, []bool{true, false}, []bool{<-byNetHTTP, <-byNetHTTP}, "net/http gets one, and the shortcut the next")
}

func TestTheCommandTakesTheShortcut(t *testing.T) {
	ctx, terminate := context.WithCancel(t.Context())
	url, ended := start(ctx, t, "-drain", "0s")
	defer func() { terminate(); <-ended }()
	for range 10 { // a request that comes a second late goes the ordinary way
		conn := send(t, strings.Trim(strings.TrimPrefix(url, "ws:"), "/"), upgradeRequest)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, http.StatusSwitchingProtocols, response.StatusCode)
		if response.Header.Get("Date") == "" { // which net/http always adds
			return
		}
	}
	t.Fatal("net/http served every request")
}
