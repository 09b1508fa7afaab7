//go:build linux

package browser

import (
	"encoding/json"
	"testing"
)

// A driver works one window of a browser. Its methods fail the test.
type driver interface {
	navigate(url string)
	reload()
	activate()
	close()
	// emulate sets the size of the page, and whether its screen takes touches.
	emulate(d device)
	// call runs a JavaScript function, waits for its promise, and returns its result.
	call(function string) (json.RawMessage, error)
	screenshot() []byte

	moveMouse(to point)
	click()
	putFinger(at point)
	liftFinger()
	keyDown(k key)
	keyUp(k key)
	// insert types text into the field that has the focus.
	insert(text string)
}

// A key is named as in KeyboardEvent.code.
type key string

const (
	arrowUp   key = "ArrowUp"
	arrowDown key = "ArrowDown"
	enter     key = "Enter"
	escape    key = "Escape"
	control   key = "ControlLeft"
	shift     key = "ShiftLeft"
	tab       key = "Tab"
	keyL      key = "KeyL"
	keyN      key = "KeyN"
	keyS      key = "KeyS"
	keyV      key = "KeyV"
	keyW      key = "KeyW"
)

// browser is a running Chromium or Firefox.
type browser struct {
	t         testing.TB
	newWindow func() driver
}

// inEach runs a test in each browser.
func inEach(t *testing.T, test func(t *testing.T, c browser)) {
	t.Run("Chromium", func(t *testing.T) { test(t, launchChromium(t).browser()) })
	t.Run("Firefox", func(t *testing.T) { test(t, launchFirefox(t)) })
}
