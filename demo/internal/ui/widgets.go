//go:build js || desktop

// Package ui is the game's menus. A screen describes a Panel afresh on every
// tick, and a Layer lays it out, works it by keys, pointer or gamepad, and draws it.
package ui

import (
	"cmp"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/instep-netcode/instep/demo/internal/host"
	"github.com/instep-netcode/instep/demo/internal/paint"
)

// The palette.
var (
	Night  = paint.Hex(0x070b18)
	Slate  = paint.Hex(0x111a33)
	Steel  = paint.Hex(0x222f55)
	Mist   = paint.Hex(0x93a2c9)
	White  = paint.Hex(0xf1f5ff)
	Gold   = paint.Hex(0xffd75e)
	Green  = paint.Hex(0x5ee6a0)
	Violet = paint.Hex(0xb195ff)
	Teams  = [2]paint.Color{paint.Hex(0x38c8ff), paint.Hex(0xff5f7e)}
)

// Widget is one thing in a row of a panel.
type Widget interface {
	height(c *paint.Canvas, width float64) float64
	draw(c *paint.Canvas, box paint.Rect, focused bool)
}

// Text is a paragraph.
type Text struct {
	Text string
	Font paint.Font
}

// Title returns a panel's heading.
func Title(text string) Text {
	return Text{text, paint.Font{Size: 26, Weight: paint.Display, Color: White, Align: paint.Centre}}
}

// Note returns a quiet paragraph.
func Note(text string) Text {
	return Text{text, paint.Font{Size: 14, Color: Mist, Align: paint.Centre}}
}

const (
	lineSpacing = 1.4
	maxLines    = 8
)

func (t Text) lines(c *paint.Canvas, width float64) []string {
	lines := c.Wrap(t.Text, width, t.Font)
	return lines[:min(len(lines), maxLines)]
}

func (t Text) height(c *paint.Canvas, width float64) float64 {
	return float64(len(t.lines(c, width)))*t.Font.Size*lineSpacing + 3
}

func (t Text) draw(c *paint.Canvas, box paint.Rect, _ bool) {
	for i, line := range t.lines(c, box.W) {
		c.Text(line, paint.Pt(box.X+box.W*float64(t.Font.Align), box.Y+(float64(i)+0.5)*t.Font.Size*lineSpacing), t.Font)
	}
}

// Picture is drawn by its owner.
type Picture struct {
	Height float64
	Draw   func(box paint.Rect)
}

func (p Picture) height(*paint.Canvas, float64) float64 { return p.Height }

func (p Picture) draw(_ *paint.Canvas, box paint.Rect, _ bool) { p.Draw(box) }

// Button does something. With no Do it is disabled.
type Button struct {
	Label string
	Do    func()
	// Detail is said quietly at the right, and moves the label to the left.
	Detail string
	// Dot, if set, is a colour shown before the label.
	Dot paint.Color
	// Keys press it without the focus. The first is shown on it.
	Keys []ebiten.Key
	// Primary is the thing to do next, and starts with the focus. Chosen is a setting that is on.
	Primary, Chosen bool
	Small           bool // its label is
}

// Target is the height of all that can be pressed, which a finger needs.
const Target = 44

func (Button) height(*paint.Canvas, float64) float64 { return Target }

func (b Button) draw(c *paint.Canvas, box paint.Rect, focused bool) {
	fill, font := Steel, paint.Font{Size: 16, Weight: paint.Bold, Color: White, Align: paint.Centre}
	switch {
	case b.Do == nil && b.Dot.A == 1: // a plain card, which is not greyed
		fill = Steel.Fade(0.6)
	case b.Do == nil:
		fill, font.Color = Steel.Fade(0.4), Mist.Fade(0.6)
	case b.Primary:
		fill, font.Color = Gold, Night
	case b.Chosen:
		fill = Steel.Mix(Teams[0], 0.42)
	case b.Small:
		fill, font.Color = Steel.Fade(0.6), Mist.Mix(White, 0.4)
	}
	if b.Small || c.Width(b.Label, font) > box.W-10 {
		font.Size = 13
	}
	if focused {
		fill = fill.Mix(White, 0.1)
		outline(c, box)
	}
	c.Fill(box, 10, fill)

	at, room := box.Centre(), box.W-10
	if b.Detail != "" || b.Dot.A > 0 {
		detail := paint.Font{Size: 12, Color: Mist, Align: paint.Right}
		c.Text(b.Detail, paint.Pt(box.X+box.W-10, at.Y), detail)
		at.X, font.Align, room = box.X+12, paint.Left, box.W-26-c.Width(b.Detail, detail)
	}
	if b.Dot.A > 0 {
		c.Circle(at.Add(paint.Pt(4, 0)), 5, paint.Style{Color: b.Dot})
		at.X, room = at.X+15, room-15
	}
	if len(b.Keys) > 0 && !host.Touching() {
		name, keyFont := cmp.Or(keyNames[b.Keys[0]], b.Keys[0].String()), paint.Font{Size: 11, Weight: paint.Bold, Color: Mist, Align: paint.Centre}
		if keyWidth, labelWidth := c.Width(name, keyFont)+10, c.Width(b.Label, font); keyWidth+6+labelWidth < room {
			key := paint.Around(at.Sub(paint.Pt(labelWidth/2+3, 0)), keyWidth, 17)
			c.Fill(key, 4, Night.Fade(0.75))
			c.Text(name, key.Centre(), keyFont)
			at.X += keyWidth/2 + 3
		}
	}
	c.Text(c.Shorten(b.Label, room, font), at, font)
}

var keyNames = map[ebiten.Key]string{ebiten.KeyEscape: "Esc", ebiten.KeyArrowLeft: "←", ebiten.KeyArrowRight: "→"}

func outline(c *paint.Canvas, box paint.Rect) {
	c.Shape(box.Grow(2.5), paint.Style{Color: White.Fade(0.85), Round: 12.5, Stroke: 1.5})
}

// Field is a line of text to edit.
type Field struct {
	Label, Hint string
	Text        *string
	Limit       int // characters
	Secret      bool
	// Submit, if set, is what Enter does, and the field starts with the focus.
	Submit func()
}

var labelFont = paint.Font{Size: 13, Color: Mist}

func (Field) height(*paint.Canvas, float64) float64 { return Target }

func (f Field) draw(c *paint.Canvas, box paint.Rect, focused bool) {
	c.Fill(box, 10, Night.Fade(0.85))
	c.Shape(box, paint.Style{Color: Steel, Round: 10, Stroke: 1})
	if focused {
		outline(c, box)
	}
	c.Text(f.Label, paint.Pt(box.X+12, box.Centre().Y), labelFont)
}

func (f Field) editable(c *paint.Canvas, box paint.Rect, focused bool) host.Field {
	indent := 12.0
	if f.Label != "" {
		indent += c.Width(f.Label, labelFont) + 10
	}
	return host.Field{
		Box: paint.Box(box.X+indent, box.Y, box.W-indent-12, box.H), Font: paint.Font{Size: 17, Color: White},
		Text: f.Text, Hint: f.Hint, Limit: f.Limit, Secret: f.Secret, Focused: focused,
	}
}
