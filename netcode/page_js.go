package netcode

import (
	"encoding/json"
	"syscall/js"
	"time"
)

// storage throws where a page may have none, and so does a call on it that finds it full.
func storage() js.Value {
	return js.Global().Get("Reflect").Call("get", js.Global(), "sessionStorage") // Get alone cannot catch
}

func storageKey(game string) string { return "instep/" + game }

// recall returns the place for a Join of url. A stored place serves only once.
func recall(game, url string) place {
	var before place
	attempt(func() {
		stored := storage().Call("getItem", storageKey(game)).String()
		storage().Call("removeItem", storageKey(game))
		_ = json.Unmarshal([]byte(stored), &before) // or nothing was stored
	})
	return before.returning(url)
}

// remember stores p only as the page goes away. A tab that is duplicated gets a
// copy of the storage, and would otherwise take the seat of the one that plays.
func remember(game string, p place) (forget func()) {
	text, _ := json.Marshal(p) // strings cannot fail
	store := func() { storage().Call("setItem", storageKey(game), string(text)) }
	remove := func() { storage().Call("removeItem", storageKey(game)) }
	stops := []func(){
		listen("window", "pagehide", store), listen("document", "freeze", store),
		listen("window", "pageshow", remove), listen("document", "resume", remove),
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}

// metronome is a worker that posts at the interval it was last sent, if not 0.
const metronome = `let timer; onmessage = ({data}) => { clearInterval(timer); if (data) timer = setInterval(postMessage, data, 0) }`

// keepTimersRunning defeats the throttling of a hidden tab, whose timers fire
// once a second. A worker's do not, and Go looks at its own on every callback.
func keepTimersRunning(period time.Duration) (stop func()) {
	stop = func() {}
	attempt(func() {
		urls := js.Global().Get("URL")
		script := urls.Call("createObjectURL", js.Global().Get("Blob").New([]any{metronome}, map[string]any{"type": "text/javascript"}))
		worker := js.Global().Get("Worker").New(script)
		beat := js.FuncOf(func(js.Value, []js.Value) any { return nil })
		worker.Set("onmessage", beat)
		follow := func() {
			var interval int64
			if js.Global().Get("document").Get("hidden").Truthy() {
				interval = max(1, period.Milliseconds()/2)
			}
			worker.Call("postMessage", interval)
		}
		unlisten := listen("document", "visibilitychange", follow)
		stop = func() {
			unlisten()
			worker.Set("onmessage", js.Null())
			worker.Call("terminate")
			urls.Call("revokeObjectURL", script)
			beat.Release()
		}
		follow()
	})
	return stop
}

// listen handles an event of a global object, if there is such an object.
func listen(global, event string, handle func()) (stop func()) {
	target := js.Global().Get(global)
	if !target.Truthy() {
		return func() {}
	}
	listener := js.FuncOf(func(js.Value, []js.Value) any {
		attempt(handle)
		return nil
	})
	target.Call("addEventListener", event, listener)
	return func() {
		target.Call("removeEventListener", event, listener)
		listener.Release()
	}
}

// attempt does without what a page's policy forbids: storage and workers throw then.
func attempt(f func()) {
	defer func() { _ = recover() }()
	f()
}
