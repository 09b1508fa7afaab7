package netcode

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReturningToAPlace(t *testing.T) {
	before := place{URL: "wss://example.com/", Code: "K7QXM4T", Secret: "mine"}
	assert.Equal(t, before, before.returning("wss://example.com/"), "the same call leads to the same room")
	assert.Equal(t, place{URL: "https://example.com/#k7qxm4t", Secret: "mine"}, before.returning("https://example.com/#k7qxm4t"))

	for _, url := range []string{"wss://example.com/K7QXM4T2?create", "wss://k7qxm4t.example/OTHER", "wss://k7qxm4t.example/"} {
		assert.NotEqual(t, "mine", before.returning(url).Secret, url)
	}
	for _, url := range []string{"wss://example.com/k7q-xm4t?create", "example.com/play/?room=K7QXM4T", "localhost:8080/K7QXM4T"} {
		assert.Equal(t, "mine", before.returning(url).Secret, url)
	}

	elsewhere := before.returning("wss://example.com/OTHER")
	assert.Empty(t, elsewhere.Code)
	assert.NotContains(t, []string{"", "mine", place{}.returning("").Secret}, elsewhere.Secret)
}

func TestServerNeverSeesTheSeatsSecret(t *testing.T) {
	opts := Options{Secret: "mine"}
	assert.NotEqual(t, opts.derive("room"), opts.engine(nil).Secret)
	assert.NotContains(t, opts.room().Key, "mine")
}

func TestOnLoopback(t *testing.T) {
	for url, want := range map[string]bool{
		"ws://127.0.0.1:8080/A": true, "http://localhost/A": true, "ws://[::1]:1/A": true, "ws://0.0.0.0:1/A": true,
		"ws://game.localhost./A": true, "ws://[::ffff:127.0.0.1]/A": true,
		"wss://example.com/A": false, "ws://192.168.1.2/A": false, "ws://notlocalhost/A": false, "ws://localhost.example.com/A": false,
	} {
		assert.Equal(t, want, onLoopback(url), url)
	}
}
