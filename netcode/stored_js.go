package netcode

import (
	"encoding/json"
	"time"
)

// A page that reloads while alone, or together with all the others, finds nobody
// who has its match. So it stores the match beside its place.
const (
	// maxStoredMatch is in bytes of the saved file. As text it takes a third
	// more, and a site's sessionStorage holds about 5 MB.
	maxStoredMatch = 1 << 20
	// storedMatchLasts is for a page that was left and is visited again. A
	// reload gets its match back however long that takes.
	storedMatchLasts = 2 * time.Minute
)

// storedMatch is what sessionStorage holds.
type storedMatch struct {
	Secret string // of the place that it goes with
	At     time.Time
	File   []byte
}

func matchKey(game string) string { return "instep-match/" + game }

// recallMatch returns the saved match of the page that had that secret, or nil. It serves only once.
func recallMatch(game, secret string) (file []byte) {
	attempt(func() {
		text := storage("sessionStorage").Call("getItem", matchKey(game)).String()
		storage("sessionStorage").Call("removeItem", matchKey(game))
		var stored storedMatch
		_ = json.Unmarshal([]byte(text), &stored) // it fails if nothing was stored
		if stored.Secret == secret && (time.Since(stored.At) < storedMatchLasts || reloaded()) {
			file = stored.File
		}
	})
	return file
}

// rememberMatch stores what save returns whenever the page is hidden or goes away, until forget is called.
func rememberMatch(game, secret string, save func() []byte) (forget func()) {
	remove := func() { storage("sessionStorage").Call("removeItem", matchKey(game)) }
	tooLarge := false
	store := func() {
		remove()
		file := save()
		tooLarge = len(file) > maxStoredMatch
		if file != nil && !tooLarge {
			text, _ := json.Marshal(storedMatch{secret, time.Now(), file}) // these types cannot fail
			storage("sessionStorage").Call("setItem", matchKey(game), string(text))
		}
	}
	stopHiding := listen("document", "visibilitychange", func() {
		// Saving a large state whenever the player looks away would only hold the page up.
		if hidden() && !tooLarge {
			store()
		}
	})
	stopLeaving := listen("window", "pagehide", store)
	return func() {
		stopHiding()
		stopLeaving()
		attempt(remove)
	}
}
