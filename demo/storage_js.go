package main

import (
	"encoding/json"
	"strings"
	"syscall/js"
	"time"

	"github.com/instep-netcode/instep/demo/internal/screen"
)

// A storage is one of the browser's two. Its calls throw where the player has
// blocked it or it is full, and the game then only forgets more.
type storage string

const (
	ofTab  storage = "sessionStorage"
	ofSite storage = "localStorage"

	tabKey       = "hockey"
	replayKey    = "hockey-replay"
	mutedKey     = "hockey-muted"
	closedPrefix = "hockey-closed/"

	seatKept = 2 * time.Minute // netcode's default for KeepSeat
)

func (s storage) use(f func(area js.Value)) {
	defer func() { _ = recover() }()
	f(window.Get("Reflect").Call("get", window, string(s))) // Go cannot recover from an exception in Get
}

func load[T any](s storage, key string) (value T, ok bool) {
	s.use(func(area js.Value) { ok = json.Unmarshal([]byte(area.Call("getItem", key).String()), &value) == nil })
	return value, ok
}

func store[T any](s storage, key string, value T) {
	text, _ := json.Marshal(value) // the demo's own types cannot fail
	s.remove(key)                  // so that a value too large to store leaves no older one
	s.use(func(area js.Value) { area.Call("setItem", key, string(text)) })
}

func (s storage) remove(key string) { s.use(func(area js.Value) { area.Call("removeItem", key) }) }

// closedTab is a seat that a tab left behind, for a new tab to take.
type closedTab struct {
	screen.Visit
	At time.Time
}

// keepSeatOnClose leaves the visit's seat to other tabs when this one goes, and not before.
func keepSeatOnClose(visit *screen.Visit) {
	on := func(event string, handle func()) {
		window.Call("addEventListener", event, js.FuncOf(func(js.Value, []js.Value) any {
			handle()
			return nil
		}))
	}
	on("pagehide", func() {
		if visit.Secret != "" {
			left := closedTab{*visit, time.Now()}
			left.Password = ""
			store(ofSite, closedPrefix+visit.Secret, left)
		}
	})
	on("pageshow", func() { forgetClosed(visit.Secret) })
}

func forgetClosed(secret string) { ofSite.remove(closedPrefix + secret) }

// closedVisits returns those whose seats are still kept, and clears the others away.
func closedVisits() (visits []screen.Visit) {
	ofSite.use(func(area js.Value) {
		for i := area.Length() - 1; i >= 0; i-- {
			key := area.Call("key", i).String()
			if !strings.HasPrefix(key, closedPrefix) {
				continue
			}
			if left, ok := load[closedTab](ofSite, key); ok && time.Since(left.At) < seatKept {
				visits = append(visits, left.Visit)
			} else {
				ofSite.remove(key)
			}
		}
	})
	return visits
}
