package rtc

import (
	"fmt"
	"syscall/js"
)

var uint8Array = js.Global().Get("Uint8Array")

// platform uses the browser's objects directly. pion's wrappers for them link
// its whole native stack into the page, and start a goroutine for each event,
// which delays and reorders datagrams.
type platform struct {
	pc, channel js.Value
	unlisten    []func()
	incoming    [MaxDatagram]byte
}

type object = map[string]any

func (c *connection) create() error {
	err := try(func() {
		c.pc = js.Global().Get("RTCPeerConnection").New(c.configuration())
		c.channel = c.pc.Call("createDataChannel", "", object{"negotiated": true, "id": 0, "ordered": false, "maxRetransmits": 0})
	})
	if err != nil {
		return err
	}
	c.channel.Set("binaryType", "arraybuffer")
	c.on(c.pc, "onconnectionstatechange", func(js.Value) { notify(c.link.changed) })
	c.on(c.pc, "onicecandidate", func(event js.Value) {
		if found := event.Get("candidate"); found.Truthy() {
			c.found(found.Get("candidate").String())
		}
	})
	c.on(c.channel, "onopen", func(js.Value) { c.setOpen(true) })
	c.on(c.channel, "onclose", func(js.Value) { c.setOpen(false) })
	c.on(c.channel, "onmessage", func(event js.Value) {
		data := event.Get("data")
		if data.Type() == js.TypeObject && data.Get("byteLength").Int() <= MaxDatagram {
			c.link.cfg.Receive(c.incoming[:js.CopyBytesToGo(c.incoming[:], uint8Array.New(data))])
		}
	})
	return nil
}

func (c *connection) configuration() object {
	servers, policy := []any{}, "all"
	for _, s := range c.servers() {
		for _, url := range s.URLs {
			servers = append(servers, object{"urls": url, "username": s.Username, "credential": s.Credential})
		}
	}
	if c.link.cfg.RelayOnly {
		policy = "relay"
	}
	return object{"iceServers": servers, "iceTransportPolicy": policy}
}

func (c *connection) on(target js.Value, name string, handle func(event js.Value)) {
	handler := callback(handle)
	target.Set(name, handler)
	c.unlisten = append(c.unlisten, func() {
		target.Set(name, js.Null())
		handler.Release()
	})
}

func (c *connection) reconfigure() error {
	return try(func() { c.pc.Call("setConfiguration", c.configuration()) })
}

func (c *connection) offer(restart bool) (string, error) {
	return c.setLocal(c.await("createOffer", object{"iceRestart": restart}))
}

func (c *connection) answer() (string, error) { return c.setLocal(c.await("createAnswer")) }

func (c *connection) setLocal(description js.Value, err error) (string, error) {
	if err != nil {
		return "", err
	}
	_, err = c.await("setLocalDescription", description)
	return description.Get("sdp").String(), err
}

func (c *connection) describe(s signal) error {
	_, err := c.await("setRemoteDescription", object{"type": string(s.Kind), "sdp": s.Text})
	return err
}

func (c *connection) add(text string) error {
	_, err := c.await("addIceCandidate", object{"candidate": text, "sdpMLineIndex": 0})
	return err
}

// negotiable is always true, since a browser can replace an offer that was never answered.
func (c *connection) negotiable() bool { return true }

func (c *connection) hasPath() bool {
	state := c.pc.Get("iceConnectionState").String()
	return state == "connected" || state == "completed"
}

func (c *connection) connected() bool { return c.pc.Get("connectionState").String() == "connected" }
func (c *connection) unsent() int     { return c.channel.Get("bufferedAmount").Int() }

func (c *connection) write(data []byte) bool {
	bytes := uint8Array.New(len(data))
	js.CopyBytesToJS(bytes, data)
	return try(func() { c.channel.Call("send", bytes) }) == nil
}

// relayed reads the statistics, since Firefox has no getSelectedCandidatePair.
func (c *connection) relayed() bool {
	stats, err := c.await("getStats")
	if err != nil {
		return false
	}
	all := js.Global().Get("Array").Call("from", stats.Call("values"))
	for i := range all.Length() {
		pair := all.Index(i)
		id := pair.Get("selectedCandidatePairId")
		if id.Truthy() {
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
	c.pc.Call("close")
}

// await calls a method of the PeerConnection and waits for its promise. It must
// not be called from a callback, which would block the event loop that settles it.
func (c *connection) await(method string, args ...any) (result js.Value, err error) {
	settled := make(chan error, 1)
	resolve := callback(func(value js.Value) {
		result = value
		settled <- nil
	})
	defer resolve.Release()
	reject := callback(func(reason js.Value) { settled <- js.Error{Value: reason} })
	defer reject.Release()
	err = try(func() { c.pc.Call(method, args...).Call("then", resolve, reject) })
	if err == nil {
		err = <-settled
	}
	return result, err
}

func callback(handle func(js.Value)) js.Func {
	return js.FuncOf(func(_ js.Value, args []js.Value) any {
		handle(args[0])
		return nil
	})
}

// try returns what the browser throws, as it does where WebRTC is turned off.
func try(f func()) (err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			err = fmt.Errorf("%v", thrown)
		}
	}()
	f()
	return nil
}
