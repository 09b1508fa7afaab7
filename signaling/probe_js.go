package signaling

import (
	"context"
	"strings"
	"sync/atomic"
	"syscall/js"
)

// noContent is the HTTP status of the server's answer. Importing net/http for it would grow every game.
const noContent = 204

// probe asks over plain HTTP whether the server is back. Firefox delays a
// WebSocket to a server that has failed before, by longer after each failure
// and by up to a minute, but it does not delay a fetch.
type probe struct {
	url string
	// works is set once the server has answered. A page's policy or a proxy may
	// let only WebSockets through, and then a silent probe means nothing.
	works atomic.Bool
}

// startProbe is called while the server is known to be up. It returns nil in other browsers.
func startProbe(url string) *probe {
	navigator := js.Global().Get("navigator")
	if !navigator.Truthy() || !strings.Contains(navigator.Get("userAgent").String(), "Firefox") {
		return nil
	}
	p := &probe{url: url}
	go func() { p.works.Store(p.answered(context.Background())) }()
	return p
}

func (p *probe) worthDialing(ctx context.Context) bool {
	return p == nil || !p.works.Load() || p.answered(ctx)
}

func (p *probe) answered(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, redialTimeout)
	defer cancel()
	abort := js.Global().Get("AbortController").New()
	context.AfterFunc(ctx, func() { abort.Call("abort") })

	answer := make(chan bool, 1)
	// A response and an error both come here, and only a response has a status.
	settled := js.FuncOf(func(_ js.Value, args []js.Value) any {
		answer <- args[0].Get("status").Equal(js.ValueOf(noContent))
		return nil
	})
	defer settled.Release()
	options := map[string]any{"method": "HEAD", "cache": "no-store", "signal": abort.Get("signal")}
	js.Global().Call("fetch", p.url, options).Call("then", settled, settled)
	return <-answer
}
