//go:build js || desktop

package ui

import (
	"math"

	"github.com/instep-netcode/instep/demo/internal/paint"
)

const (
	gap     = 8
	padding = 16
	// twoColumns is the least width in which a panel that is too tall is split.
	twoColumns = 480
)

type placed struct {
	Widget
	box paint.Rect
	row int
}

// layOut places a panel's widgets in the area, and returns them with the card that holds them.
// A panel that is too tall, as on a phone held sideways, goes on in a second column.
func layOut(c *paint.Canvas, panel Panel, area paint.Rect) ([]placed, paint.Rect) {
	inset := float64(padding)
	if panel.Low {
		inset = gap
	}
	width := min(max(panel.Width, 380), area.W-16)
	widgets := place(c, panel.Rows, 0, paint.Box(0, 0, width-2*inset, 0))
	if height(widgets)+2*inset > area.H && area.W >= twoColumns {
		width, inset = min(2*width, area.W-16, 820), 1.5*gap
		widgets = placeInColumns(c, panel.Rows, width-2*inset)
	}
	card := paint.Around(area.Centre(), width, height(widgets)+2*inset)
	if panel.Low {
		card.Y = area.Y + area.H - card.H - 4
	}
	card.Y = max(card.Y, area.Y)
	for i := range widgets {
		widgets[i].box.X += card.X + inset
		widgets[i].box.Y += card.Y + inset
	}
	return widgets, card
}

// placeInColumns breaks the rows where that leaves them least tall.
func placeInColumns(c *paint.Canvas, rows []Row, width float64) (best []placed) {
	column, least := (width-2*gap)/2, math.Inf(1)
	for split := 1; split <= len(rows); split++ {
		widgets := append(
			place(c, rows[:split], 0, paint.Box(0, 0, column, 0)),
			place(c, rows[split:], split, paint.Box(width-column, 0, column, 0))...)
		if height(widgets) < least {
			best, least = widgets, height(widgets)
		}
	}
	return best
}

// place stacks rows down from the top of box, and numbers them from first.
func place(c *paint.Canvas, rows []Row, first int, box paint.Rect) (widgets []placed) {
	y := box.Y
	for n, row := range rows {
		width, height := (box.W+gap)/float64(len(row))-gap, 0.0
		for _, widget := range row {
			height = max(height, widget.height(c, width))
		}
		for i, widget := range row {
			widgets = append(widgets, placed{widget, paint.Box(box.X+float64(i)*(width+gap), y, width, height), first + n})
		}
		y += height + gap
	}
	return widgets
}

func height(widgets []placed) (bottom float64) {
	for _, p := range widgets {
		bottom = max(bottom, p.box.Y+p.box.H)
	}
	return bottom
}
