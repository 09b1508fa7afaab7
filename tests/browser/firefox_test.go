//go:build linux

package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"
)

// Firefox would otherwise apply settings for tests, which switch throttling off.
const firefoxPreferences = `
user_pref("remote.prefs.recommended", false);
user_pref("browser.preonboarding.enabled", false);
user_pref("browser.aboutwelcome.enabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("dom.disable_open_during_load", false);
user_pref("dom.ipc.processPrelaunch.enabled", false);
user_pref("browser.newtab.preload", false);
user_pref("browser.newtabpage.enabled", false);
user_pref("browser.startup.homepage_override.mstone", "ignore");
user_pref("javascript.options.wasm_optimizingjit", false);
user_pref("dom.w3c_touch_events.enabled", 1);
user_pref("focusmanager.testmode", true);
user_pref("media.cubeb.force_mock_context", true); // with no sound device, audio would never start
user_pref("webgl.force-enabled", true);
`

// firefox is driven through WebDriver BiDi, one command at a time.
type firefox struct {
	t      testing.TB
	socket *websocket.Conn
	lastID int
}

type object = map[string]any

// launchFirefox needs an X display, since Firefox has no WebGL without one.
func launchFirefox(t testing.TB) browser {
	require.NotEmpty(t, os.Getenv("DISPLAY"), "run the tests with xvfb-run")
	profile, err := os.MkdirTemp("", "instep-profile")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxPreferences), 0o600))
	command := exec.Command("firefox-esr", "--no-remote", "--profile", profile, "--remote-debugging-port", "0", "about:blank")
	command.Env = append(os.Environ(), "HOME="+profile)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // with its helpers
		_ = command.Wait()
		_ = os.RemoveAll(profile)
	})

	var server struct {
		Port int `json:"ws_port"`
	}
	require.Eventually(t, func() bool {
		text, err := os.ReadFile(filepath.Join(profile, "WebDriverBiDiServer.json"))
		return err == nil && json.Unmarshal(text, &server) == nil
	}, 5*patience, 50*time.Millisecond, "Firefox did not start")
	f := &firefox{t: t}
	f.socket, _, err = websocket.Dial(t.Context(), fmt.Sprintf("ws://127.0.0.1:%d/session", server.Port), nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = f.socket.CloseNow() })
	f.socket.SetReadLimit(-1) // for screenshots
	f.must("session.new", object{"capabilities": object{}})
	return browser{t, func() driver {
		return firefoxWindow{f, f.must("browsingContext.create", object{"type": "window"}).Context}
	}}
}

// outcome has the fields of every result that these tests read.
type outcome struct {
	Context          string
	Data             []byte
	Result           struct{ Value string }
	ExceptionDetails *struct{ Text string }
}

func (f *firefox) try(method string, params object) (outcome, error) {
	ctx, cancel := context.WithTimeout(f.t.Context(), 2*patience)
	defer cancel()
	f.lastID++
	require.NoError(f.t, wsjson.Write(ctx, f.socket, object{"id": f.lastID, "method": method, "params": params}))
	var reply struct {
		Error, Message string
		Result         outcome
	}
	require.NoError(f.t, wsjson.Read(ctx, f.socket, &reply), method) // no event is subscribed to, so this is the reply
	switch {
	case reply.Error != "":
		return outcome{}, fmt.Errorf("%s: %s: %s", method, reply.Error, reply.Message)
	case reply.Result.ExceptionDetails != nil:
		return outcome{}, errors.New(reply.Result.ExceptionDetails.Text)
	}
	return reply.Result, nil
}

func (f *firefox) must(method string, params object) outcome {
	result, err := f.try(method, params)
	require.NoError(f.t, err)
	return result
}

type firefoxWindow struct {
	*firefox
	context string
}

// WebDriver names a special key by a character of private use, and any other by its own.
var firefoxKeys = map[key]string{
	arrowUp: "\uE013", arrowDown: "\uE015", enter: "\uE006", escape: "\uE00C", control: "\uE009",
	shift: "\uE008", tab: "\uE004",
	keyL: "l", keyN: "n", keyS: "s", keyV: "v", keyW: "w",
}

func (w firefoxWindow) do(method string, params object) outcome {
	params["context"] = w.context
	return w.must(method, params)
}

func (w firefoxWindow) navigate(url string) {
	w.do("browsingContext.navigate", object{"url": url, "wait": "interactive"})
}

func (w firefoxWindow) reload()   { w.do("browsingContext.reload", object{"wait": "interactive"}) }
func (w firefoxWindow) activate() { w.do("browsingContext.activate", object{}) }
func (w firefoxWindow) close()    { w.do("browsingContext.close", object{}) }

func (w firefoxWindow) screenshot() []byte {
	return w.do("browsingContext.captureScreenshot", object{}).Data
}

func (w firefoxWindow) emulate(d device) {
	w.do("browsingContext.setViewport", object{"viewport": object{"width": d.width, "height": d.height}, "devicePixelRatio": d.density})
}

func (w firefoxWindow) call(function string) (json.RawMessage, error) {
	result, err := w.try("script.callFunction", object{
		"functionDeclaration": "async () => JSON.stringify(await (" + function + ")() ?? null)",
		"awaitPromise":        true, "userActivation": true, "target": object{"context": w.context},
	})
	return json.RawMessage(result.Result.Value), err
}

func (w firefoxWindow) point(kind string, actions ...object) {
	source := object{"type": "pointer", "id": kind, "parameters": object{"pointerType": kind}, "actions": actions}
	w.do("input.performActions", object{"actions": []object{source}})
}

func moveTo(p point) object { return object{"type": "pointerMove", "x": int(p.X), "y": int(p.Y)} }

var pointerDown, pointerUp = object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0}

func (w firefoxWindow) moveMouse(to point) { w.point("mouse", moveTo(to)) }
func (w firefoxWindow) click()             { w.point("mouse", pointerDown, pointerUp) }
func (w firefoxWindow) putFinger(at point) { w.point("touch", moveTo(at), pointerDown) }
func (w firefoxWindow) liftFinger()        { w.point("touch", pointerUp) }

func (w firefoxWindow) keys(actions ...object) {
	w.do("input.performActions", object{"actions": []object{{"type": "key", "id": "keyboard", "actions": actions}}})
}

func (w firefoxWindow) keyDown(k key) { w.keys(object{"type": "keyDown", "value": firefoxKeys[k]}) }
func (w firefoxWindow) keyUp(k key)   { w.keys(object{"type": "keyUp", "value": firefoxKeys[k]}) }

func (w firefoxWindow) insert(text string) {
	var actions []object
	for _, r := range text {
		actions = append(actions, object{"type": "keyDown", "value": string(r)}, object{"type": "keyUp", "value": string(r)})
	}
	w.keys(actions...)
}
