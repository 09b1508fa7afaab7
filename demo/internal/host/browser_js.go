package host

import (
	"fmt"
	"slices"
	"strings"
	"syscall/js"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/instep-netcode/instep/demo/internal/paint"
)

var (
	window   = js.Global()
	document = window.Get("document")

	// Ebiten samples keys and buttons once a frame, and so misses a quick tap.
	// These are gathered from events instead. Taps are in CSS pixels.
	keys  []ebiten.Key
	taps  []paint.Point
	shift bool
	// hid is kept for the next tick, since a hidden tab may get none.
	hid bool

	// fieldKeys mean something to the menu even while a field has the keyboard.
	fieldKeys = []ebiten.Key{ebiten.KeyEnter, ebiten.KeyNumpadEnter, ebiten.KeyEscape, ebiten.KeyTab, ebiten.KeyArrowUp, ebiten.KeyArrowDown}

	// touching is whether a finger was used last, or before any use, is likely to be.
	touching = window.Call("matchMedia", "(pointer: coarse)").Get("matches").Bool()
)

func init() {
	listen("keydown", func(event js.Value) {
		name := event.Get("code").String()
		if event.Get("key").String() == "Enter" { // a phone's keyboard gives no code
			name = "Enter"
		}
		var key ebiten.Key
		if key.UnmarshalText([]byte(strings.TrimPrefix(name, "Key"))) != nil || event.Get("isComposing").Truthy() {
			return
		}
		if event.Get("ctrlKey").Truthy() || event.Get("metaKey").Truthy() || key == ebiten.KeyF5 || key == ebiten.KeyF11 || key == ebiten.KeyF12 {
			event.Call("stopPropagation") // the browser's own, which Ebiten would cancel
		} else if typing := event.Get("target").Get("tagName").String() == "INPUT"; !typing || slices.Contains(fieldKeys, key) {
			event.Call("preventDefault")
			if !event.Get("repeat").Truthy() {
				keys, shift = append(keys, key), event.Get("shiftKey").Truthy()
			}
		}
	})
	listen("visibilitychange", func(js.Value) { hid = hid || document.Get("hidden").Bool() })
	place := func(event js.Value) paint.Point {
		return paint.Pt(event.Get("clientX").Float(), event.Get("clientY").Float())
	}
	var down paint.Point
	notePointer := func(event js.Value) { touching = event.Get("pointerType").String() == "touch" }
	listen("pointermove", notePointer)
	listen("pointerdown", func(event js.Value) {
		notePointer(event)
		down = place(event)
	})
	// A touch unlocks the clipboard only when it ends, and a drag is no tap.
	listen("pointerup", func(event js.Value) {
		if event.Get("button").Int() == 0 && place(event).Sub(down).Len() < 16 {
			taps = append(taps, down)
		}
	})
}

func listen(kind string, handle func(event js.Value)) {
	window.Call("addEventListener", kind, js.FuncOf(func(_ js.Value, args []js.Value) any {
		handle(args[0])
		return nil
	}), true)
}

// cssPixels returns how many make one unit of a canvas.
func cssPixels(scale float64) float64 { return scale / Density() }

func (in *Input) readPresses(scale float64) {
	for _, tap := range taps {
		in.Taps = append(in.Taps, tap.Mul(1/cssPixels(scale)))
	}
	in.Keys, in.Shift, in.Hidden = keys, shift, hid
	keys, taps, hid = nil, nil, false
}

// Touching reports whether the player is using fingers, not keys and a mouse.
func Touching() bool { return touching }

// Copy puts text on the clipboard, and reports whether it could. The newer
// clipboard API is closed to plain HTTP pages, which is what a LAN has.
func Copy(text string) bool {
	area := document.Call("createElement", "textarea")
	area.Set("value", text)
	area.Set("readOnly", true)
	document.Get("body").Call("append", area)
	defer area.Call("remove")
	area.Call("select")
	return document.Call("execCommand", "copy").Bool()
}

// Editor lays real input elements over the fields, which brings pasting, input
// methods and a phone's keyboard.
type Editor struct{ inputs map[string]*element }

type element struct {
	js.Value
	text, style string // as last exchanged
}

// Update says which fields there are now, and applies what was typed.
func (e *Editor) Update(fields []Field, _ *Input, scale float64) {
	focus, shown := document.Call("querySelector", "canvas"), map[string]*element{}
	for _, f := range fields {
		input := e.inputs[f.Hint]
		if input == nil {
			input = newElement(f)
		}
		input.exchange(f, cssPixels(scale))
		if shown[f.Hint] = input; f.Focused {
			focus = input.Value
		}
	}
	for hint, input := range e.inputs {
		if shown[hint] == nil {
			input.Call("remove")
		}
	}
	e.inputs = shown
	// A finger that has just focused a field has not yet made a tap, so leave that be.
	if active := document.Get("activeElement"); !active.Equal(focus) && !active.Call("matches", "input:active").Bool() {
		focus.Call("focus")
	}
}

func newElement(f Field) *element {
	input := document.Call("createElement", "input")
	input.Set("placeholder", f.Hint)
	input.Set("ariaLabel", f.Hint)
	input.Set("maxLength", f.Limit)
	input.Set("autocomplete", "off")
	input.Set("spellcheck", false)
	if f.Secret {
		input.Set("type", "password")
	}
	document.Get("body").Call("append", input)
	return &element{Value: input}
}

func (e *element) exchange(f Field, pixels float64) {
	if *f.Text != e.text {
		e.Set("value", *f.Text)
	}
	e.text = e.Get("value").String()
	*f.Text = e.text
	style := fmt.Sprintf("left:%.0fpx;top:%.0fpx;width:%.0fpx;height:%.0fpx;font-size:%.0fpx",
		f.Box.X*pixels, f.Box.Y*pixels, f.Box.W*pixels, f.Box.H*pixels, f.Font.Size*pixels)
	if style != e.style {
		e.style = style
		e.Call("setAttribute", "style", style)
	}
}

// Draw does nothing: the browser draws the text.
func (*Editor) Draw(*paint.Canvas) {}
