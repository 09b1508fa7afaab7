//go:build desktop && !js

package host

import (
	"strings"
	"time"

	"github.com/atotto/clipboard"
	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/inpututil"

	"github.com/instep-netcode/instep/demo/internal/paint"
)

// Touching reports whether the player is using fingers, not keys and a mouse.
func Touching() bool { return false }

// Copy puts text on the clipboard, and reports whether it could.
func Copy(text string) bool { return clipboard.WriteAll(text) == nil }

func (in *Input) readPresses(float64) {
	in.Keys, in.Shift, in.Hidden = inpututil.AppendJustPressedKeys(nil), ebiten.IsKeyPressed(ebiten.KeyShift), ebiten.IsWindowMinimized()
	if inpututil.IsMouseButtonJustPressed(ebiten.MouseButtonLeft) {
		in.Taps = append(in.Taps, in.Cursor)
	}
}

// Editor edits the fields on the screen.
type Editor struct {
	fields    []Field
	nextErase time.Time
}

// Update says which fields there are now, and applies what was typed.
func (e *Editor) Update(fields []Field, in *Input, _ float64) {
	// The key that brings up a field is not its first letter.
	wasOpen := len(e.fields) > 0
	e.fields = fields
	for _, f := range fields {
		if f.Focused && wasOpen {
			e.edit(f, in)
		}
	}
}

func (e *Editor) edit(f Field, in *Input) {
	text := ebiten.AppendInputChars([]rune(*f.Text))
	if in.Pressed(ebiten.KeyV) && (ebiten.IsKeyPressed(ebiten.KeyControl) || ebiten.IsKeyPressed(ebiten.KeyMeta)) {
		pasted, _ := clipboard.ReadAll() // with no clipboard there is nothing to paste
		text = append(text, []rune(strings.Join(strings.Fields(pasted), " "))...)
	}
	if now := time.Now(); in.Pressed(ebiten.KeyBackspace) {
		text, e.nextErase = text[:max(len(text)-1, 0)], now.Add(400*time.Millisecond)
	} else if ebiten.IsKeyPressed(ebiten.KeyBackspace) && now.After(e.nextErase) {
		text, e.nextErase = text[:max(len(text)-1, 0)], now.Add(30*time.Millisecond)
	}
	*f.Text = string(text[:min(len(text), f.Limit)])
}

// Draw draws the fields' text.
func (e *Editor) Draw(c *paint.Canvas) {
	for _, f := range e.fields {
		text := []rune(*f.Text)
		if f.Secret {
			text = []rune(strings.Repeat("•", len(text)))
		}
		for len(text) > 0 && c.Width(string(text), f.Font) > f.Box.W {
			text = text[1:]
		}
		at := paint.Pt(f.Box.X, f.Box.Centre().Y)
		c.Text(string(text), at, f.Font)
		if f.Focused && time.Now().UnixMilli()%1000 < 600 {
			c.Fill(paint.Around(at.Add(paint.Pt(c.Width(string(text), f.Font)+1, 0)), 1.5, f.Font.Size*1.2), 0, f.Font.Color)
		}
		if len(text) == 0 {
			f.Font.Color = f.Font.Color.Fade(0.4)
			c.Text(f.Hint, at, f.Font)
		}
	}
}
