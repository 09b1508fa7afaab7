package netcode

import (
	"syscall/js"
	"time"
)

// metronome is a worker that posts at the interval it was last sent, if not 0.
const metronome = `let timer; onmessage = ({data}) => { clearInterval(timer); if (data) timer = setInterval(postMessage, data, 0) }`

// keepTimersRunning defeats the throttling of a hidden tab, whose timers fire
// only once a second. A worker's timers keep their rate, and each of its messages
// makes Go's runtime check its own timers.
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
			if hidden() {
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

// attempt runs f and ignores what it throws, since a page's policy may forbid storage and workers.
func attempt(f func()) {
	defer func() { _ = recover() }()
	f()
}
