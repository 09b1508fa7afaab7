//go:build js || desktop

package screen

import (
	"slices"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/demo/internal/host"
	"github.com/instep-netcode/instep/demo/internal/paint"
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/lockstep/fixed"
)

// controls reads one local player's devices. Whichever was used last steers.
type controls struct{ pointing bool }

var (
	ways     = [4]paint.Point{{Y: -1}, {Y: 1}, {X: -1}, {X: 1}}
	keySets  = [2][4]ebiten.Key{{ebiten.KeyW, ebiten.KeyS, ebiten.KeyA, ebiten.KeyD}, {ebiten.KeyArrowUp, ebiten.KeyArrowDown, ebiten.KeyArrowLeft, ebiten.KeyArrowRight}}
	padCross = [4]ebiten.StandardGamepadButton{
		ebiten.StandardGamepadButtonLeftTop, ebiten.StandardGamepadButtonLeftBottom,
		ebiten.StandardGamepadButtonLeftLeft, ebiten.StandardGamepadButtonLeftRight,
	}
)

const deadZone = 0.2

func controlsHint(players int, upright bool) string {
	switch {
	case host.Touching() && players > 1:
		return "Each of you drags a mallet"
	case host.Touching():
		return "Drag your mallet"
	case players > 1 && upright:
		return "Near end: W A S D. Far end: arrow keys."
	case players > 1:
		return "Blue: W A S D. Red: arrow keys."
	}
	return "Mouse, arrows, W A S D or a gamepad"
}

// read returns the input of one of the players at this machine. A lone player
// has every device; two take a set of keys, a gamepad and a half of the screen each.
func (c *controls) read(a *App, t *table, grips *play.Grips, player, players int) hockey.Input {
	var held, stick paint.Point
	for set, keys := range keySets {
		for i, key := range keys {
			if set%players == player && (ebiten.IsKeyPressed(key) || slices.Contains(a.input.Keys, key)) {
				held = held.Add(ways[i])
			}
		}
	}
	for n, pad := range ebiten.AppendGamepadIDs(nil) {
		if n%players != player {
			continue
		}
		for i, button := range padCross {
			if ebiten.IsStandardGamepadButtonPressed(pad, button) {
				held = held.Add(ways[i])
			}
		}
		stick = stick.Add(paint.Pt(
			ebiten.StandardGamepadAxisValue(pad, ebiten.StandardGamepadAxisLeftStickHorizontal),
			ebiten.StandardGamepadAxisValue(pad, ebiten.StandardGamepadAxisLeftStickVertical)))
	}
	if place, held := grips.Place(player); held {
		c.pointing = false
		return hockey.PointAt(place)
	}

	switch {
	case held != paint.Point{}:
		c.pointing, held = false, t.unturn(held)
		return hockey.Input{Up: held.Y < 0, Down: held.Y > 0, Left: held.X < 0, Right: held.X > 0}
	case stick.Len() > deadZone:
		c.pointing = false
		return hockey.Tilt(exact(t.unturn(stick)))
	case players == 1 && !host.Touching() && (c.pointing || a.input.Moved):
		c.pointing = true
		return hockey.PointAt(exact(t.toTable(a.input.Cursor)))
	}
	return hockey.Input{}
}

// fingers returns those on the screen, in the table's units.
func (t *table) fingers() (fingers []play.Finger) {
	for _, touch := range host.Touches(t.canvas.Scale) {
		fingers = append(fingers, play.Finger{ID: touch.ID, Place: exact(t.toTable(touch.Place))})
	}
	return fingers
}

func exact(p paint.Point) fixed.Vec {
	return fixed.Vec{X: fixed.FromFloat(p.X), Y: fixed.FromFloat(p.Y)}
}
