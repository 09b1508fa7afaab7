//go:build !js

package dev

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/netcode/web"
)

const home = "http://127.0.0.1:8080"

func newServer(t *testing.T, build func() (web.Site, error)) *Server {
	s, err := New(Config{Title: "game", Players: 2, Build: build})
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

// ask calls the handler itself, with no network.
func ask(s *Server, method, url string, header http.Header) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(method, url, nil), httptest.NewRecorder()
	request.Header = header
	s.ServeHTTP(response, request)
	return response
}

func TestOtherSitesAreRefused(t *testing.T) {
	builds := 0
	s := newServer(t, func() (web.Site, error) {
		builds++
		return web.Site{}, nil
	})
	for _, c := range []struct{ host, origin string }{
		{"http://example.com:8080", ""},
		{"http://localhost.example.com", "http://localhost.example.com"},
		{home, "https://example.com"},
		{home, "http://127.0.0.1:8081"},
		{home, "null"},
	} {
		origin := []string{c.origin}
		assert.Equal(t, http.StatusForbidden, ask(s, "POST", c.host+"/build", http.Header{"Origin": origin}).Code, c)
		assert.Equal(t, http.StatusForbidden, ask(s, "GET", c.host+"/ROOM", http.Header{"Origin": origin, "Upgrade": {"websocket"}}).Code, c)
	}
	ask(s, "GET", home+"/build", nil) // Any site can make a browser send this, with no Origin.
	assert.Zero(t, builds)
	for _, host := range []string{home, "http://localhost:8080", "http://[::1]:8080"} {
		assert.Equal(t, http.StatusOK, ask(s, "POST", host+"/build", http.Header{"Origin": {host}}).Code, host)
	}
	assert.Equal(t, 3, builds)
}

func TestEachLoadBuildsAndGetsANewRoom(t *testing.T) {
	var version string
	var failure error
	s := newServer(t, func() (web.Site, error) { return web.Site{"index.html": []byte(version)}, failure })
	load := func() (result buildResult) {
		require.NoError(t, json.Unmarshal(ask(s, "POST", home+"/build", nil).Body.Bytes(), &result))
		return result
	}
	assert.Equal(t, http.StatusServiceUnavailable, ask(s, "GET", home+"/game/", nil).Code)

	codes := map[string]bool{}
	for _, version = range []string{"first", "second"} {
		codes[load().Code] = true
		assert.Equal(t, version, ask(s, "GET", home+"/game/", nil).Body.String())
	}
	assert.Len(t, codes, 2)

	version, failure = "broken", errors.New("undefined: jump")
	assert.Equal(t, "undefined: jump", load().Error)
	assert.Equal(t, "second", ask(s, "GET", home+"/game/", nil).Body.String())
	assert.Equal(t, "/game/#K7QXM4T", ask(s, "GET", home+"/k7qxm4t", nil).Header().Get("Location"))
}

func TestThePageSuggestsLinksThatExist(t *testing.T) {
	page := ask(newServer(t, nil), "GET", home+"/", nil).Body.String()
	var suggested []string
	for _, option := range regexp.MustCompile(`<option>(.*)</option>`).FindAllStringSubmatch(page, -1) {
		_, err := netsim.Parse(option[1])
		assert.NoError(t, err)
		suggested = append(suggested, option[1])
	}
	assert.Subset(t, suggested, netsim.Names())
}
