//go:build js || desktop

package screen

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/demo/internal/paint"
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/demo/internal/sound"
	"github.com/instep-netcode/instep/demo/internal/ui"
	"github.com/instep-netcode/instep/lockstep"
)

const (
	newsLines = 5
	newsLife  = 7 * time.Second
)

// news is the latest lines of chat, and of who came and went.
type news []newsItem

type newsItem struct {
	at    time.Time
	text  string
	color paint.Color
}

func (n *news) add(now time.Time, text string, color paint.Color) {
	*n = append((*n)[max(len(*n)-newsLines+1, 0):], newsItem{now, text, color})
}

func (n *news) hear(a *App, event any, seats []lockstep.SeatStatus) {
	text, color := play.News(event, seats), ui.Mist
	if remark, ok := event.(play.Remark); ok {
		text, color = string(remark), ui.Gold
	}
	if text == "" {
		return
	}
	if command, ok := event.(lockstep.Command); ok {
		color = ui.Teams[hockey.Team(command.Seat)].Mix(ui.White, 0.55)
	}
	a.sound(sound.Chat, 0.5)
	n.add(a.now, text, color)
}

// draw stacks the items up from the foot of the area, each whole. Old ones fade,
// and all but the newest give way to a panel, unless all are asked for.
func (n news) draw(a *App, area paint.Rect, all bool) {
	const pitch = 23
	c, foot, width := a.canvas, area.Y+area.H-14, min(area.W-32, 420)
	if a.dialog.Name() != "" {
		width = area.W - 32 // fewer lines cover less of the panel
	}
	for i, item := range slices.Backward(n) {
		opacity := min((newsLife - a.now.Sub(item.at)).Seconds(), 1)
		if all {
			opacity = 1
		}
		font := paint.Font{Size: 14, Color: item.color.Fade(opacity)}
		lines := c.Wrap(item.text, width, font)
		top := foot - pitch*float64(len(lines)-1)
		covered := !all && a.dialog.Covers(paint.Pt(area.X+24+c.Width(lines[0], font), top))
		if opacity <= 0 || i < len(n)-1 && (covered || top < area.Y+pitch) {
			return
		}
		for row, line := range lines {
			y := top + pitch*float64(row)
			c.Fill(paint.Box(area.X+6, y-11, c.Width(line, font)+18, 22), 8, ui.Night.Fade(0.85*opacity))
			c.Text(line, paint.Pt(area.X+15, y), font)
		}
		foot = top - pitch
	}
}
