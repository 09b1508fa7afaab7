//go:build instepdev

package netcode

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"syscall/js"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
)

const reportEvery = 250 * time.Millisecond

// A panel is a match's place on the page of "instep dev". It wraps the object that the page
// has put on the game's frame, which netcode/cmd/instep/internal/dev/page/panel.js describes.
// The page is sent everything as it happens, so that it still has it if the game crashes.
type panel struct{ page js.Value }

// findPanel returns the panel of this game's frame, and the room and options that the page
// has chosen. Outside that page it changes nothing.
func findPanel(url string, opts Options) (panel, string, Options) {
	frame := js.Global().Get("frameElement")
	if !frame.Truthy() || !frame.Get("instepPanel").Truthy() {
		return panel{}, url, opts
	}
	p := panel{frame.Get("instepPanel")}
	// The frames share the browser's storage, so a stored secret would give them all one seat.
	opts.Secret = rand.Text()
	if len(opts.Local) == 0 {
		opts.Name = cmp.Or(opts.Name, p.page.Get("name").String())
	}
	if p.page.Get("spectates").Bool() {
		opts.Spectate = true
		opts.Local = nil
	}
	if opts.Record == nil {
		opts.Record = p
	} else {
		opts.Record = io.MultiWriter(p, opts.Record)
	}
	return p, p.page.Get("room").String(), opts
}

// Write adds to the page's copy of the replay.
func (p panel) Write(data []byte) (int, error) {
	copied := js.Global().Get("Uint8Array").New(len(data))
	js.CopyBytesToJS(copied, data)
	p.page.Call("record", copied)
	return len(data), nil
}

// A followedMatch is a Match of any game.
type followedMatch interface {
	Status() Status
	Stats() Stats
	SetLink(netsim.Conditions)
}

// follow lets the page set the match's link, and reports to it until the match is terminated.
func (p panel) follow(m followedMatch, terminated <-chan struct{}) {
	if !p.page.Truthy() {
		return
	}
	// The function is never released, since the page may call it at any time.
	p.page.Call("attach", js.FuncOf(func(_ js.Value, args []js.Value) any {
		if err := setLink(m, args[0].String()); err != nil {
			return err.Error()
		}
		return ""
	}))
	go func() {
		ticker := time.NewTicker(reportEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				p.report(m)
			case <-terminated:
				p.report(m)
				return
			}
		}
	}()
}

func setLink(m followedMatch, spec string) error {
	if spec == "" {
		m.SetLink(netsim.Conditions{})
		return nil
	}
	link, err := netsim.Parse(spec)
	if err == nil {
		m.SetLink(link)
	}
	return err
}

// figures are what the page shows of a match. The counts are totals.
type figures struct {
	Phase, Error, Path       string
	Seats                    []int
	Frame, Delay             int
	Rollbacks, LastRollback  int
	RoundTripMilliseconds    int64 // the longest to any peer
	BytesSent, BytesReceived int
}

func (p panel) report(m followedMatch) {
	status, stats := m.Status(), m.Stats()
	f := figures{
		Phase: status.Phase.String(), Seats: status.Local, Frame: status.Frame,
		Delay: stats.Delay, Rollbacks: stats.Rollbacks, LastRollback: stats.LastRollback,
	}
	if status.Phase == lockstep.Failed && status.Err != nil {
		f.Error = status.Err.Error()
	}
	for _, peer := range stats.Peers {
		f.Path = stats.Path.String()
		f.RoundTripMilliseconds = max(f.RoundTripMilliseconds, peer.RTT.Milliseconds())
		f.BytesSent += peer.BytesSent
		f.BytesReceived += peer.BytesReceived
	}
	p.send("report", f)
}

// tell shows the desyncs among what an Update returns.
func (p panel) tell(events []lockstep.Event, err error) {
	if !p.page.Truthy() {
		return
	}
	for _, event := range events {
		if desync, ok := event.Value.(lockstep.Desync); ok {
			p.send("desync", desync)
		}
	}
	if desync, ok := errors.AsType[lockstep.Desync](err); ok {
		p.send("desync", desync)
	}
}

func (p panel) send(method string, value any) {
	text, _ := json.Marshal(value) // Its callers' types cannot fail.
	p.page.Call(method, js.Global().Get("JSON").Call("parse", string(text)))
}
