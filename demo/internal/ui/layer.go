//go:build js || desktop

package ui

import (
	"math"
	"slices"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/instep-netcode/instep/demo/internal/host"
	"github.com/instep-netcode/instep/demo/internal/paint"
)

// Row is widgets side by side, of equal width.
type Row []Widget

// Panel is a card of rows. The zero value shows nothing.
type Panel struct {
	Name  string // when it changes, the focus starts afresh
	Rows  []Row
	Back  func() // what Escape does
	Width float64
	// Low puts it at the foot of the screen, and leaves the game undimmed.
	Low bool
}

// Add appends a row.
func (p *Panel) Add(widgets ...Widget) { p.Rows = append(p.Rows, widgets) }

func (p placed) takesFocus() bool {
	button, isButton := p.Widget.(Button)
	_, isField := p.Widget.(Field)
	return isField || isButton && button.Do != nil
}

// Layer shows one panel or bar at a time.
type Layer struct {
	panel   Panel
	card    paint.Rect
	widgets []placed
	focus   int // an index of widgets, or -1
}

// Name returns that of the panel shown, if any.
func (l *Layer) Name() string { return l.panel.Name }

// Covers reports whether the panel hides a place.
func (l *Layer) Covers(place paint.Point) bool { return l.panel.Name != "" && l.card.Has(place) }

// Show lays out a panel in the area.
func (l *Layer) Show(c *paint.Canvas, panel Panel, area paint.Rect) {
	fresh := panel.Name != l.panel.Name
	l.panel = panel
	l.widgets, l.card = layOut(c, panel, area)
	if fresh || l.focus < 0 || l.focus >= len(l.widgets) || !l.widgets[l.focus].takesFocus() {
		l.focus = slices.IndexFunc(l.widgets, func(p placed) bool {
			button, _ := p.Widget.(Button)
			field, _ := p.Widget.(Field)
			return button.Primary && button.Do != nil || field.Submit != nil
		})
	}
}

// ShowBar lays out a bare row of buttons.
func (l *Layer) ShowBar(c *paint.Canvas, row Row, box paint.Rect) {
	l.widgets = place(c, []Row{row}, 0, box)
	l.focus = -1
}

// Fields returns the text fields shown, for the host to edit.
func (l *Layer) Fields(c *paint.Canvas) (fields []host.Field) {
	for i, p := range l.widgets {
		if field, ok := p.Widget.(Field); ok {
			fields = append(fields, field.editable(c, p.box, i == l.focus))
		}
	}
	return fields
}

// Card returns the panel's box.
func (l *Layer) Card() paint.Rect { return l.card }

// Focus returns the label of the button that has the focus, if one has.
func (l *Layer) Focus() string {
	button, _ := l.focused().(Button)
	return button.Label
}

// Buttons returns where each enabled button is, by its label.
func (l *Layer) Buttons() map[string]paint.Rect {
	buttons := map[string]paint.Rect{}
	for _, p := range l.widgets {
		if button, ok := p.Widget.(Button); ok && button.Do != nil {
			buttons[button.Label] = p.box
		}
	}
	return buttons
}

// Typing reports whether a field has the keyboard.
func (l *Layer) Typing() bool {
	_, typing := l.focused().(Field)
	return typing
}

func (l *Layer) focused() Widget {
	if l.focus < 0 || l.focus >= len(l.widgets) {
		return nil
	}
	return l.widgets[l.focus].Widget
}

// Point returns what the pointer, or a button's own key, asks for, if anything.
func (l *Layer) Point(in *host.Input, shortcuts bool) func() {
	for i, p := range l.widgets {
		button, isButton := p.Widget.(Button)
		tapped := slices.ContainsFunc(in.Taps, p.box.Grow(gap/2).Has)
		hovered := isButton && p.box.Has(in.Cursor) && !l.Typing() && (in.Moved || l.panel.Name == "")
		if p.takesFocus() && (tapped || hovered) {
			l.focus = i
		}
		if button.Do != nil && (tapped || shortcuts && in.Pressed(button.Keys...)) {
			return button.Do
		}
	}
	return nil
}

var directions = map[ebiten.Key]paint.Point{
	ebiten.KeyArrowUp: {Y: -1}, ebiten.KeyArrowDown: {Y: 1}, ebiten.KeyArrowLeft: {X: -1}, ebiten.KeyArrowRight: {X: 1},
}

// Navigate moves the focus by keys or gamepad, and returns what they ask for, if anything.
func (l *Layer) Navigate(in *host.Input) func() {
	for _, key := range slices.Concat(in.Keys, in.Pad) {
		switch key {
		case ebiten.KeyEscape:
			return l.panel.Back
		case ebiten.KeyEnter, ebiten.KeyNumpadEnter, ebiten.KeySpace:
			if button, ok := l.focused().(Button); ok {
				return button.Do
			}
			if field, ok := l.focused().(Field); ok && key != ebiten.KeySpace {
				if field.Submit != nil {
					return field.Submit
				}
				l.tab(false)
			}
		case ebiten.KeyTab:
			l.tab(in.Shift)
		default:
			if direction, ok := directions[key]; ok {
				l.move(direction)
			}
		}
	}
	return nil
}

func (l *Layer) tab(backward bool) {
	count := len(l.widgets)
	for step := range count {
		next := (l.focus + 1 + step) % count
		if backward {
			next = (max(l.focus, 0) + 2*count - 1 - step) % count
		}
		if l.widgets[next].takesFocus() {
			l.focus = next
			return
		}
	}
}

// move gives the focus to the nearest widget in that direction.
func (l *Layer) move(direction paint.Point) {
	if l.focused() == nil {
		l.tab(false)
		return
	}
	from, best := l.widgets[l.focus], math.Inf(1)
	for i, p := range l.widgets {
		rows, across := float64(p.row-from.row), p.box.Centre().X-from.box.Centre().X
		ahead := rows*direction.Y > 0 || rows == 0 && across*direction.X > 0
		cost := 1e4*math.Abs(rows) + math.Abs(across)
		if p.takesFocus() && ahead && cost < best {
			l.focus, best = i, cost
		}
	}
}

// Draw draws what was last laid out, over the screen.
func (l *Layer) Draw(c *paint.Canvas, screen paint.Rect) {
	if l.panel.Name != "" {
		if !l.panel.Low {
			c.Fill(screen.Grow(2), 0, Night.Fade(0.5))
		}
		c.Fill(l.card, 18, Slate)
		c.Shape(l.card, paint.Style{Color: Steel.Mix(Mist, 0.15), Round: 18, Stroke: 1})
	}
	for i, p := range l.widgets {
		p.draw(c, p.box, i == l.focus)
	}
}
