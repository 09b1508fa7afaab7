//go:build js || desktop

// Package host is what differs between a browser tab and a desktop window:
// one-shot input, text entry and the clipboard.
package host

import (
	"image"
	"slices"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/inpututil"

	"github.com/instep-netcode/instep/demo/internal/paint"
)

// Input is what was pressed since the last tick. Positions are in canvas units.
type Input struct {
	Keys   []ebiten.Key
	Pad    []ebiten.Key // gamepad buttons, as the keys that do the same in a menu
	Taps   []paint.Point
	Cursor paint.Point
	Moved  bool // the cursor did
	Shift  bool // was held with the keys
	Hidden bool // the game is out of sight, or has been

	begun bool
	pixel image.Point
}

// Pressed reports whether one of the keys, or its gamepad button, went down.
func (in *Input) Pressed(keys ...ebiten.Key) bool {
	return slices.ContainsFunc(keys, func(key ebiten.Key) bool {
		return slices.Contains(in.Keys, key) || slices.Contains(in.Pad, key)
	})
}

// Field is a line of text that the player can edit.
type Field struct {
	Box     paint.Rect
	Font    paint.Font
	Text    *string
	Hint    string // shown while it is empty; also tells the fields of a screen apart
	Limit   int    // characters
	Secret  bool
	Focused bool
}

var padKeys = map[ebiten.StandardGamepadButton]ebiten.Key{
	ebiten.StandardGamepadButtonLeftTop:     ebiten.KeyArrowUp,
	ebiten.StandardGamepadButtonLeftBottom:  ebiten.KeyArrowDown,
	ebiten.StandardGamepadButtonLeftLeft:    ebiten.KeyArrowLeft,
	ebiten.StandardGamepadButtonLeftRight:   ebiten.KeyArrowRight,
	ebiten.StandardGamepadButtonRightBottom: ebiten.KeyEnter,
	ebiten.StandardGamepadButtonRightRight:  ebiten.KeyEscape,
	ebiten.StandardGamepadButtonCenterRight: ebiten.KeyEscape,
	ebiten.StandardGamepadButtonCenterLeft:  ebiten.KeyN,
	ebiten.StandardGamepadButtonRightTop:    ebiten.KeyL,
}

// Read replaces in with this tick's input, on a canvas of that scale.
func (in *Input) Read(scale float64) {
	pixel := image.Pt(ebiten.CursorPosition())
	*in = Input{Cursor: unscale(pixel, scale), Moved: in.begun && pixel != in.pixel, begun: true, pixel: pixel}
	in.readPresses(scale)
	for _, pad := range ebiten.AppendGamepadIDs(nil) {
		for _, button := range inpututil.AppendJustPressedStandardGamepadButtons(pad, nil) {
			if key, ok := padKeys[button]; ok {
				in.Pad = append(in.Pad, key)
			}
		}
	}
}

func unscale(pixel image.Point, scale float64) paint.Point {
	return paint.Pt(float64(pixel.X)/scale, float64(pixel.Y)/scale)
}

// A Touch is a finger on the screen. It keeps its ID until it is lifted.
type Touch struct {
	ID    int
	Place paint.Point
}

// Touches returns the fingers on the screen.
func Touches(scale float64) (touches []Touch) {
	for _, id := range ebiten.AppendTouchIDs(nil) {
		touches = append(touches, Touch{int(id), unscale(image.Pt(ebiten.TouchPosition(id)), scale)})
	}
	return touches
}

// Density returns how many pixels to draw for each of the window's own. Past
// two, a phone gets slower and no sharper to the eye.
func Density() float64 { return min(ebiten.Monitor().DeviceScaleFactor(), 2) }
