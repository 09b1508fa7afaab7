package signaling

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const own = "wss://example.com/play/"

// asPasted returns text as chats, mail programs and keyboards deliver it.
func asPasted(text string) []string {
	forms := []string{strings.ToLower(text), strings.ToUpper(text), strings.Map(func(r rune) rune { return r - '!' + '！' }, text)}
	for _, around := range []string{
		"%", " %\r\n", "\u200b%\u00a0", "%.", "%!", "%?", "%;", "%…", "%。", "% 🎉", `"%".`, "“%”", "'%'", "「%」", "«%»",
		"(%)", "[%]", "<%>", "**%**", "_%_", "`%`", "||%||", "join me: %", "% see you", "Come to %, quick!", "部屋は%です",
	} {
		forms = append(forms, strings.Replace(around, "%", text, 1))
	}
	return forms
}

func TestPastedInvitationsFindTheirRoom(t *testing.T) {
	const link = "https://example.com/play/H4WKR9C"
	typed := []string{
		"h4w kr9c", "H4W–KR9C", "H4WーKR9C", "#h4wkr9c", "/h4wkr9c", "[play](" + link + ")", "[" + link + "](" + link + ")",
		link + "/", link + "%20", link + "?utm_source=chat", link + "#_=_", link + "#top", link + "#rules", link + "/#rules", link + "#:~:text=x",
		"https://example.com/play/H4WK\nR9C", "https://example.com/play/#H4WKR9C", "https://example.com/play#H4WKR9C",
		"https://example.com/play/index.html?room=h4wkr9c#top", "[::1]:8080/H4WKR9C", "at 192.0.2.1:80/h4wkr9c.",
	}
	for _, text := range []string{"H4WKR9C", link, "example.com/play/H4WKR9C"} {
		typed = append(typed, asPasted(text)...)
	}
	for _, text := range typed {
		url, err := RoomURL(own, text)
		if assert.NoError(t, err, text) {
			assert.Equal(t, own+"H4WKR9C", url, text)
		}
	}
}

func TestChosenCodesAreReadWhole(t *testing.T) {
	for typed, code := range map[string]string{
		"Friday night!": "FRIDAYNIGHT", "my machete": "MYMACHETE", "TEAM-2345679": "TEAM2345679",
		"https://example.com/play/FRIDAY#rules see you": "FRIDAY", "example.com/play/friday#top": "FRIDAY", "example.com/page#friday": "FRIDAY",
	} {
		url, err := RoomURL(own, typed)
		require.NoError(t, err, typed)
		assert.Equal(t, own+code, url, typed)
	}
}

func TestALinkLeadsOnlyToServersThatTheGameTrusts(t *testing.T) {
	for typed, want := range map[string]string{
		"https://other.test/K7?create&x=1":       own + "K7",
		"https://example.com.other.test/play/K7": own + "K7",
		"https://example.com@other.test/play/K7": own + "K7",
		"https://example.com:444/play/K7":        own + "K7",
		"http://example.com/play/K7":             own + "K7",
		"https://example.com/play/K7?create":     own + "K7?create",
		"http://EU.example.com/K7?region=us":     "wss://eu.example.com/K7?region=eu",
		"https://example.com/play/beta/K7":       "wss://example.com/play/beta/K7",
	} {
		url, err := RoomURL(own, typed, "wss://eu.example.com/?region=eu", "wss://example.com/play/beta")
		require.NoError(t, err, typed)
		assert.Equal(t, want, url, typed)
	}
	for _, roomless := range []string{"https://other.test/", "https://example.com/play/"} {
		_, err := RoomURL(own, roomless)
		assert.ErrorIs(t, err, ErrBadURL, roomless)
	}
	url, err := RoomURL("", "join (https://other.test/K7).")
	require.NoError(t, err)
	assert.Equal(t, "https://other.test/K7", url, "a game with no server of its own")
}

func TestAKeyIsOfNoUseOnAnotherServer(t *testing.T) {
	hello := func(url string) (key, process string) {
		d, err := newDialer(url, Options{Key: "mine"})
		require.NoError(t, err)
		return d.hello.Key, d.hello.Process
	}
	key, process := hello("wss://example.com/A")
	sameKey, sameProcess := hello("https://Example.com/B")
	otherKey, otherProcess := hello("wss://other.test/A")
	assert.Equal(t, []string{key, process}, []string{sameKey, sameProcess})
	assert.NotContains(t, []string{"mine", otherKey}, key)
	assert.NotEqual(t, process, otherProcess)
}

func FuzzRoomURL(f *testing.F) {
	for _, typed := range asPasted("https://other.test/K7AXM4T?create#top") {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		url, err := RoomURL(own, typed)
		if err != nil {
			require.ErrorIs(t, err, ErrBadURL)
			return
		}
		require.Regexp(t, `^wss://example\.com/play/[A-Z0-9]{1,32}(\?create)?$`, url)
	})
}
