package rtc

import (
	"syscall/js"

	"github.com/pion/webrtc/v4"
)

const retransmits = 0

var uint8Array = js.Global().Get("Uint8Array")

// platform takes events from the browser's own objects. pion's wrappers start
// a goroutine for each, which delays and reorders them, and mangle candidates.
type platform struct {
	unlisten []func()
	incoming [MaxDatagram]byte
}

func (c *connection) confined() bool      { return false }
func (c *connection) newAPI() *webrtc.API { return webrtc.NewAPI() }

func (c *connection) listen() {
	pc, channel := c.pc.JSValue(), c.channel.JSValue()
	channel.Set("binaryType", "arraybuffer")
	c.on(pc, "onconnectionstatechange", func(js.Value) { notify(c.link.changed) })
	c.on(pc, "onicecandidate", func(event js.Value) {
		if found := event.Get("candidate"); found.Truthy() {
			c.found(found.Get("candidate").String())
		}
	})
	c.on(channel, "onopen", func(js.Value) { c.setOpen(true) })
	c.on(channel, "onclose", func(js.Value) { c.setOpen(false) })
	c.on(channel, "onmessage", func(event js.Value) {
		data := event.Get("data")
		if data.Type() == js.TypeObject && data.Get("byteLength").Int() <= MaxDatagram {
			c.link.cfg.Receive(c.incoming[:js.CopyBytesToGo(c.incoming[:], uint8Array.New(data))])
		}
	})
}

func (c *connection) on(target js.Value, name string, handle func(event js.Value)) {
	handler := callback(handle)
	target.Set(name, handler)
	c.unlisten = append(c.unlisten, func() {
		target.Set(name, js.Null())
		handler.Release()
	})
}

func callback(handle func(js.Value)) js.Func {
	return js.FuncOf(func(_ js.Value, args []js.Value) any {
		handle(args[0])
		return nil
	})
}

func (c *connection) write(data []byte) bool { return c.channel.Send(data) == nil }

// relayed reads the statistics, since Firefox has no getSelectedCandidatePair.
func (c *connection) relayed() bool {
	answers := make(chan js.Value, 1)
	settle := callback(func(v js.Value) { answers <- v })
	defer settle.Release()
	c.pc.JSValue().Call("getStats").Call("then", settle, settle)
	stats := <-answers
	if !stats.Get("values").Truthy() { // an error
		return false
	}
	all := js.Global().Get("Array").Call("from", stats.Call("values"))
	for i := range all.Length() {
		pair := all.Index(i)
		if id := pair.Get("selectedCandidatePairId"); id.Truthy() {
			pair = stats.Call("get", id)
		} else if !pair.Get("selected").Truthy() {
			continue
		}
		isRelay := func(side string) bool {
			end := stats.Call("get", pair.Get(side))
			return end.Truthy() && (end.Get("candidateType").String() == "relay" || end.Get("relayProtocol").Truthy())
		}
		return pair.Truthy() && (isRelay("localCandidateId") || isRelay("remoteCandidateId"))
	}
	return false
}

func (c *connection) close() {
	for _, unlisten := range c.unlisten {
		unlisten()
	}
	_ = c.pc.Close() // closing twice is its only failure
}
