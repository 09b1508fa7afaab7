//go:build linux

package browser

import (
	"encoding/json"
	"os"
	"os/exec"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/launcher/flags"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/require"
)

// chromium is driven through its DevTools protocol.
type chromium struct {
	*rod.Browser
	t testing.TB
}

func launchChromium(t testing.TB) chromium {
	binary, err := exec.LookPath("chromium")
	require.NoError(t, err)
	l := launcher.New().Bin(binary).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("enable-unsafe-swiftshader").Set("disable-component-update").Set("disable-quic")
	// Test drivers switch throttling off, which would hide what happens to a real hidden tab.
	for _, name := range []flags.Flag{"disable-background-timer-throttling", "disable-backgrounding-occluded-windows", "disable-renderer-backgrounding"} {
		l.Delete(name)
	}
	address, err := l.Launch()
	require.NoError(t, err)
	t.Cleanup(func() {
		l.Kill()
		l.Cleanup()
	})
	b := rod.New().ControlURL(address).NoDefaultDevice()
	require.NoError(t, b.Connect())
	return chromium{b.WithPanic(func(err any) { t.Fatal(err) }), t}
}

func (c chromium) browser() browser {
	return browser{c.t, func() driver {
		target, err := proto.TargetCreateTarget{URL: "about:blank", NewWindow: true, BrowserContextID: c.BrowserContextID}.Call(c)
		require.NoError(c.t, err)
		return chromiumWindow{c.MustPageFromTargetID(target.TargetID), c.t}
	}}
}

type chromiumWindow struct {
	*rod.Page
	t testing.TB
}

var chromiumKeys = map[key]input.Key{
	arrowUp: input.ArrowUp, arrowDown: input.ArrowDown, enter: input.Enter, escape: input.Escape, control: input.ControlLeft,
	shift: input.ShiftLeft, tab: input.Tab,
	keyL: input.KeyL, keyN: input.KeyN, keyS: input.KeyS, keyV: input.KeyV, keyW: input.KeyW,
}

func (w chromiumWindow) navigate(url string) { w.MustNavigate(url) }
func (w chromiumWindow) reload()             { w.MustReload() }
func (w chromiumWindow) activate()           { w.MustActivate() }
func (w chromiumWindow) close()              { w.MustClose() }
func (w chromiumWindow) screenshot() []byte  { return w.MustScreenshot() }
func (w chromiumWindow) moveMouse(to point)  { w.Mouse.MustMoveTo(to.X, to.Y) }
func (w chromiumWindow) click()              { w.Mouse.MustClick(proto.InputMouseButtonLeft) }
func (w chromiumWindow) putFinger(at point) {
	w.Touch.MustStart(&proto.InputTouchPoint{X: at.X, Y: at.Y})
}
func (w chromiumWindow) liftFinger()        { w.Touch.MustEnd() }
func (w chromiumWindow) keyDown(k key)      { require.NoError(w.t, w.Keyboard.Press(chromiumKeys[k])) }
func (w chromiumWindow) keyUp(k key)        { require.NoError(w.t, w.Keyboard.Release(chromiumKeys[k])) }
func (w chromiumWindow) insert(text string) { w.MustInsertText(text) }

// fingers puts fingers down, or moves those that are down. Each is known by its position in the list.
func (w chromiumWindow) fingers(action proto.InputDispatchTouchEventType, places ...point) {
	event := proto.InputDispatchTouchEvent{Type: action}
	for i, at := range places {
		event.TouchPoints = append(event.TouchPoints, &proto.InputTouchPoint{X: at.X, Y: at.Y, ID: new(float64(i))})
	}
	require.NoError(w.t, event.Call(w))
}

func (w chromiumWindow) emulate(d device) {
	w.MustSetViewport(d.width, d.height, d.density, d.touch)
	require.NoError(w.t, proto.EmulationSetTouchEmulationEnabled{Enabled: d.touch}.Call(w))
}

func (w chromiumWindow) call(function string) (json.RawMessage, error) {
	result, err := w.Eval(function)
	if err != nil {
		return nil, err
	}
	return result.Value.MarshalJSON()
}

// throttle limits the page's downloads, unless megabits is zero.
func (w chromiumWindow) throttle(megabits float64) {
	w.EnableDomain(proto.NetworkEnable{})
	limit := proto.NetworkEmulateNetworkConditions{DownloadThroughput: megabits * 1e6 / 8}
	if megabits > 0 {
		limit.Latency = 40
	}
	require.NoError(w.t, limit.Call(w))
}
