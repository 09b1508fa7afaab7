package netcode

import (
	"syscall/js"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// fakePage gives Node the parts of a page that storing a place needs.
const fakePage = `
	const storage = () => {
		const items = new Map();
		return {
			getItem: key => items.get(key) ?? null, setItem: (key, text) => items.set(key, text), removeItem: key => items.delete(key),
			key: i => [...items.keys()][i], get length() { return items.size },
		};
	};
	for (const [name, value] of Object.entries({
		sessionStorage: storage(), localStorage: storage(), document: new EventTarget(), window: new EventTarget(),
	})) Object.defineProperty(globalThis, name, {value, configurable: true});
`

func run(script string) { js.Global().Call("eval", "{"+script+"}") }

func TestWhichLoadOfAPageGetsTheSeat(t *testing.T) {
	const (
		hide     = `document.hidden = true; document.dispatchEvent(new Event("visibilitychange"));`
		show     = `document.hidden = false; document.dispatchEvent(new Event("visibilitychange"));`
		unload   = `window.dispatchEvent(new Event("pagehide"));`
		timeGoes = `localStorage.setItem(localStorage.key(0), String(Date.now() - 5000));`
	)
	mine := place{URL: "wss://example.com/", Code: "K7AXM4T", Secret: "mine"}
	for name, c := range map[string]struct {
		before string
		seated bool
	}{
		"a reload":                     {unload + hide, true},
		"a reload, hidden first":       {hide + unload, true},
		"a hidden tab that was killed": {hide + timeGoes, true},
		"a duplicate":                  {"", false},
		"a duplicate of a hidden tab":  {hide, false},
		"a duplicate, shown again":     {hide + show, false},
	} {
		t.Run(name, func(t *testing.T) {
			run(fakePage)
			defer remember("g", func() place { return mine })()
			run(c.before)
			ownPulse += " of the next page"
			assert.Equal(t, c.seated, recall("g", mine.URL) == mine)
		})
	}

	t.Run("nothing is left behind", func(t *testing.T) {
		run(fakePage + hide + `localStorage.setItem("` + pulsePrefix + `killed long ago", "1");`)
		forget := remember("g", func() place { return mine })
		assert.NotEqual(t, mine, recall("g", mine.URL), "a second match in one page is another player")
		assert.Less(t, pulseAge(ownPulse), time.Minute)
		forget()
		assert.Zero(t, storage("sessionStorage").Length()+storage("localStorage").Length())
	})
}

func TestWhichLoadOfAPageGetsTheMatch(t *testing.T) {
	const unload = `window.dispatchEvent(new Event("pagehide"));`
	file := []byte("a match")
	for name, c := range map[string]struct {
		saved        []byte
		then, secret string
		want         []byte
	}{
		"a reload":       {file, "", "mine", file},
		"another player": {file, "", "another's", nil},
		"too large":      {make([]byte, maxStoredMatch+1), "", "mine", nil},
		"damaged":        {file, `sessionStorage.setItem(sessionStorage.key(0), "{");`, "mine", nil},
	} {
		t.Run(name, func(t *testing.T) {
			run(fakePage)
			defer rememberMatch("g", "mine", func() []byte { return c.saved })()
			run(unload + c.then)
			assert.Equal(t, c.want, recallMatch("g", c.secret))
			assert.Nil(t, recallMatch("g", c.secret), "it serves once")
		})
	}
}
