package netcode

import (
	"crypto/rand"
	"encoding/json"
	"strconv"
	"strings"
	"syscall/js"
	"time"
)

// A page keeps its place in sessionStorage, so that a reload finds the seat
// again. A duplicated tab gets a copy of that storage, and must not take the
// seat of the tab that plays. So the place is stored only while the page is
// going away or hidden: a phone kills a hidden tab with no further event. A
// hidden tab also keeps a pulse in localStorage, which all tabs share, so that
// a duplicate can tell that the original still lives.
const (
	pulsePrefix = "instep-pulse/"
	pulseEvery  = time.Second
	pulseLasts  = 3 * time.Second
	// pulseLitter is the age at which the pulse of a killed tab is cleared away.
	pulseLitter = time.Hour
)

// ownPulse is the key of this page's pulse.
var ownPulse = pulsePrefix + rand.Text()

// storedPlace is what sessionStorage holds.
type storedPlace struct {
	place
	Pulse string // the key of the tab's pulse
}

// storage returns a page's storage of that name. It throws if the page may have none.
func storage(name string) js.Value {
	// Go can recover from an exception in Call, but not from one in Get.
	return js.Global().Get("Reflect").Call("get", js.Global(), name)
}

func storageKey(game string) string { return "instep/" + game }

// recall returns the place for a Join of url. A stored place serves only once.
func recall(game, url string) place {
	var before storedPlace
	attempt(func() {
		text := storage("sessionStorage").Call("getItem", storageKey(game)).String()
		storage("sessionStorage").Call("removeItem", storageKey(game))
		_ = json.Unmarshal([]byte(text), &before) // it fails if nothing was stored
	})
	attempt(func() {
		duplicate := pulseAge(before.Pulse) < pulseLasts && !reloaded()
		if duplicate || before.Pulse == ownPulse {
			before = storedPlace{} // a match that still runs holds that seat
		}
		clearOldPulses()
	})
	return before.returning(url)
}

// reloaded reports whether this page replaced itself, as after a crash, and so is no duplicate.
func reloaded() bool {
	entries := js.Global().Get("performance").Call("getEntriesByType", "navigation")
	return entries.Length() > 0 && entries.Index(0).Get("type").String() == "reload"
}

// pulseAge is very large for a key that holds no pulse.
func pulseAge(key string) time.Duration {
	millis, _ := strconv.ParseInt(storage("localStorage").Call("getItem", key).String(), 10, 64)
	return time.Since(time.UnixMilli(millis))
}

func clearOldPulses() {
	shared := storage("localStorage")
	for i := shared.Length() - 1; i >= 0; i-- {
		key := shared.Call("key", i).String()
		if strings.HasPrefix(key, pulsePrefix) && pulseAge(key) > pulseLitter {
			shared.Call("removeItem", key)
		}
	}
}

// remember keeps the current place for the page's next load, until forget is called.
func remember(game string, current func() place) (forget func()) {
	keeper := &placeKeeper{key: storageKey(game), current: current}
	stops := []func(){
		listen("document", "visibilitychange", keeper.follow),
		listen("document", "freeze", keeper.store),
		listen("document", "resume", keeper.follow),
		listen("window", "pagehide", keeper.leave),
		listen("window", "pageshow", keeper.comeBack),
	}
	attempt(keeper.follow)
	ticker, forgotten := time.NewTicker(pulseEvery), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				attempt(keeper.refresh)
			case <-forgotten:
				return
			}
		}
	}()
	return func() {
		for _, stop := range stops {
			stop()
		}
		ticker.Stop()
		forgotten <- struct{}{} // after which the goroutine stores nothing
		attempt(keeper.remove)
	}
}

// placeKeeper stores and removes a place as its page is hidden and shown.
type placeKeeper struct {
	key     string
	current func() place
	leaving bool // between pagehide and pageshow
}

func hidden() bool {
	document := js.Global().Get("document")
	return document.Truthy() && document.Get("hidden").Truthy()
}

func (k *placeKeeper) follow() {
	if hidden() {
		k.refresh()
	} else if !k.leaving {
		k.remove()
	}
}

// refresh repeats the pulse of a hidden tab. It stores the place again too,
// since quick match may have moved this peer to another room.
func (k *placeKeeper) refresh() {
	if hidden() && !k.leaving {
		k.store()
		storage("localStorage").Call("setItem", ownPulse, strconv.FormatInt(time.Now().UnixMilli(), 10))
	}
}

func (k *placeKeeper) leave() {
	k.leaving = true
	k.store()
	storage("localStorage").Call("removeItem", ownPulse)
}

func (k *placeKeeper) comeBack() {
	k.leaving = false
	k.follow()
}

func (k *placeKeeper) store() {
	text, _ := json.Marshal(storedPlace{k.current(), ownPulse}) // strings cannot fail
	storage("sessionStorage").Call("setItem", k.key, string(text))
}

func (k *placeKeeper) remove() {
	storage("sessionStorage").Call("removeItem", k.key)
	storage("localStorage").Call("removeItem", ownPulse)
}
