package signaling

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]struct {
		socket, code string
		create       bool
	}{
		"https://example.com/k7qxm":              {"wss://example.com/k7qxm", "", false},
		"WSS://Example.com:8443/?CREATE&room=k7": {"wss://example.com:8443/", "K7", true},
		"example.com/game/index.html#k7?create":  {"wss://example.com/game/", "K7", true},
		"“192.168.1.5:8080/?a=b&code=k 7”":       {"ws://192.168.1.5:8080/?a=b", "K7", false},
		"example.com/k7?create=False":            {"wss://example.com/k7", "", false},
		"example.com/#k7?create=true":            {"wss://example.com/", "K7", true},
		"example.com/#room=k7&create=0":          {"wss://example.com/", "K7", false},
		"example.com/k7#/play?lang=en":           {"wss://example.com/k7", "", false},
		"\ufeff[::1]:8080\n":                     {"ws://[::1]:8080", "", false},
	} {
		a, err := parseAddress(text)
		require.NoError(t, err, text)
		assert.Equal(t, want.socket, a.socketURL(), text)
		assert.Equal(t, want.code, a.code, text)
		assert.Equal(t, want.create, a.create, text)
	}
}

func TestRoomURL(t *testing.T) {
	for _, typed := range []string{"K7QXM", "k7qxm\r\n", " k7-Q xm ", `"K7QXM".`, "#k7qxm", "/k7qxm", "K7\u00a0QXM\u200b", "ｋ７ｑ－ｘｍ"} {
		url, err := RoomURL("https://example.com/play/?room=OLD", typed)
		require.NoError(t, err, typed)
		assert.Equal(t, "https://example.com/play/K7QXM", url, typed)
	}
	for _, typed := range []string{"", " - ", "K7QXÑ", "ftp://example.com/K7QXM", "wss:/example.com/K7QXM", "https:example.com/K7QXM", "wss//example.com/K7QXM"} {
		_, err := RoomURL("wss://example.com/", typed)
		assert.ErrorIs(t, err, ErrBadURL, typed)
	}
}

func FuzzParseAddress(f *testing.F) {
	f.Add("https://example.com/a/index.html?room=k7&create#x")
	f.Add("localhost:1/k7")
	f.Fuzz(func(t *testing.T, text string) {
		a, err := parseAddress(text)
		if err != nil {
			require.ErrorIs(t, err, ErrBadURL)
			return
		}
		invited, err := parseAddress(a.invitation("K7QXM"))
		require.NoError(t, err)
		require.Equal(t, a.url.Host, invited.url.Host)
		require.Equal(t, a.invitation("K7QXM"), invited.invitation("K7QXM"))
	})
}
