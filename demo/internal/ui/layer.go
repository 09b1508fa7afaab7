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

const (
	gap     = 9
	padding = 20
)

type placed struct {
	Widget
	box paint.Rect
}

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
	inset := float64(padding)
	if panel.Low {
		inset = gap
	}
	width := min(max(panel.Width, 380), area.W-16)
	height := l.place(c, panel.Rows, paint.Box(area.Centre().X-width/2+inset, 0, width-2*inset, 0)) + 2*inset
	l.panel, l.card = panel, paint.Around(area.Centre(), width, height)
	if panel.Low {
		l.card.Y = area.Y + area.H - height - 4
	}
	for i := range l.widgets {
		l.widgets[i].box.Y += l.card.Y + inset
	}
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
	l.place(c, []Row{row}, box)
	l.focus = -1
}

// place stacks the rows down from the top of box, and returns their height.
func (l *Layer) place(c *paint.Canvas, rows []Row, box paint.Rect) float64 {
	l.widgets = l.widgets[:0]
	y := box.Y
	for _, row := range rows {
		width, height := (box.W+gap)/float64(len(row))-gap, 0.0
		for _, widget := range row {
			height = max(height, widget.height(c, width))
		}
		for i, widget := range row {
			l.widgets = append(l.widgets, placed{widget, paint.Box(box.X+float64(i)*(width+gap), y, width, height)})
		}
		y += height + gap
	}
	return y - gap - box.Y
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

// Buttons returns where each enabled button is, by its label.
func (l *Layer) Buttons() map[string]paint.Point {
	buttons := map[string]paint.Point{}
	for _, p := range l.widgets {
		if button, ok := p.Widget.(Button); ok && button.Do != nil {
			buttons[button.Label] = p.box.Centre()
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
				l.tab()
			}
		case ebiten.KeyTab:
			l.tab()
		default:
			if direction, ok := directions[key]; ok {
				l.move(direction)
			}
		}
	}
	return nil
}

func (l *Layer) tab() {
	for step := range l.widgets {
		if next := (l.focus + 1 + step) % len(l.widgets); l.widgets[next].takesFocus() {
			l.focus = next
			return
		}
	}
}

// move gives the focus to the nearest widget in that direction.
func (l *Layer) move(direction paint.Point) {
	if l.focused() == nil {
		l.tab()
		return
	}
	from, best := l.widgets[l.focus].box.Centre(), math.Inf(1)
	for i, p := range l.widgets {
		way := p.box.Centre().Sub(from)
		ahead := way.X*direction.X + way.Y*direction.Y
		sameRow := math.Abs(way.Y) < 1
		if cost := 100*math.Abs(way.Y) + math.Abs(way.X); p.takesFocus() && ahead > 1 && sameRow == (direction.Y == 0) && cost < best {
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
