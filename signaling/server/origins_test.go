//go:build !js

package server

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTypedOriginAdmitsItsPageAndNoOther(t *testing.T) {
	const game = "https://game.test"
	for typed, pages := range map[string]struct{ admitted, refused string }{
		"game.test":             {"http://game.test:3000", "https://a.game.test"},
		" HTTPS://Game.Test/\r": {game, "http://game.test"},
		"https://game.test:443": {game, "https://game.test:8443"},
		"game.test:443":         {game, "http://game.test"},
		"wss://game.test":       {game, "http://game.test"},
		"ws://game.test:80":     {"http://game.test", game},
		"https://game.test:*":   {"https://game.test:8443", "http://game.test"},
		`"game.test"`:           {game, "https://other.test"},
		"“game.test.”":          {game, "https://other.test"},
		"*.game.test":           {"https://a.b.game.test", "https://evilgame.test"},
		"*.Bücher.test":         {"https://a.xn--bcher-kva.test", "https://a.bucher.test"},
		"[2001:DB8:0::1]:8443":  {"https://[2001:db8::1]:8443", "https://[2001:db8::1]"},
		"192.0.2.*":             {"http://192.0.2.7:8000", "http://192.0.3.7"},
		"app://game":            {"app://game", "https://game"},
		"null":                  {"null", game},
	} {
		pattern, err := parseOrigin(typed)
		require.NoError(t, err)
		check := func(page string) bool {
			return checkOrigin(&http.Request{Host: "rooms.test", Header: http.Header{"Origin": {page}}}, []origin{pattern}) == nil
		}
		assert.True(t, check(pages.admitted), typed)
		assert.False(t, check(pages.refused), typed)
	}
}

func TestOriginThatMatchesNoPageIsRefused(t *testing.T) {
	for _, typed := range []string{
		"", "a.test;b.test", "a.test，b.test", "a.test b.test", ".game.test", "game..test", "htps://game.test", "https//game.test",
		"https:game.test", "game.test:0", "game.test:99999", "game.test/play", "me@game.test", "[game.test]", "<game.test>", "file://",
		"game.test?room=1",
	} {
		_, err := parseOrigin(typed)
		assert.ErrorContains(t, err, "would match no page", typed)
	}
}
