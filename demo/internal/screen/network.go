//go:build js || desktop

package screen

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/instep-netcode/instep/demo/internal/paint"
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/demo/internal/ui"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/netcode"
)

// conditions reads a simulated link, where the empty text is none.
func conditions(link string) (netsim.Conditions, error) {
	if link == "" {
		return netsim.Conditions{}, nil
	}
	return netsim.Parse(link)
}

// ValidLink reports whether a text can be Options.Link.
func ValidLink(link string) bool {
	_, err := conditions(link)
	return err == nil
}

func linkName(link string) string {
	if link == "" {
		return "real"
	} else if name := strings.ToLower(strings.TrimSpace(link)); slices.Contains(netsim.Names(), name) {
		return name
	}
	return "custom"
}

// nextLink steps through the named links, from best to worst, and then back to none.
func (g *game) nextLink() {
	links := append(netsim.Names(), "")
	g.Link = links[slices.Index(links, linkName(g.Link))+1]
	link, err := conditions(g.Link)
	g.report(err)
	g.session.Match.SetLink(link)
	g.linkChanged = g.now
}

func describeLink(name string) string {
	link, err := netsim.Parse(name)
	if name == "" || err != nil {
		return "No simulated link"
	}
	return fmt.Sprintf("Simulating %s: %d ms each way, %d ms jitter, %g%% loss", name, link.Base.Milliseconds(), link.Jitter.Milliseconds(), 100*link.Loss)
}

const (
	samplePeriod = 125 * time.Millisecond
	packetHold   = 500 * time.Millisecond // long enough to read one
	samplesKept  = 80
	rateSamples  = 8 // a rate is the mean over this many
)

// network is the graphs of what the netcode is doing.
type network struct {
	shown   bool
	stats   netcode.Stats
	deepest int // rollback since the last sample
	samples []sample

	packet   []lockstep.PacketField
	packetAt time.Time
}

type sample struct {
	at                        time.Time
	roundTrip, rollback, rate float64
	loss                      float64
	bytes, packets            int // sent so far
	packetRate                float64
}

func (n *network) sample(now time.Time, match *play.Match) {
	rollbacks := n.stats.Rollbacks
	if n.stats = match.Stats(); n.stats.Rollbacks > rollbacks {
		n.deepest = max(n.deepest, n.stats.LastRollback)
	}
	if n.shown && now.Sub(n.packetAt) > packetHold {
		n.packet, n.packetAt = slices.Clone(match.LastPacket()), now
	}
	if len(n.samples) > 0 && now.Sub(n.samples[len(n.samples)-1].at) < samplePeriod {
		return
	}
	s := sample{at: now, rollback: float64(n.deepest)}
	for _, peer := range n.stats.Peers {
		s.roundTrip, s.loss = max(s.roundTrip, peer.RTT.Seconds()*1000), max(s.loss, peer.Loss)
		s.bytes, s.packets = s.bytes+peer.BytesSent, s.packets+peer.PacketsSent
	}
	if len(n.samples) > 0 {
		old := n.samples[max(len(n.samples)-rateSamples, 0)]
		seconds := now.Sub(old.at).Seconds()
		s.rate, s.packetRate = float64(max(s.bytes-old.bytes, 0))/seconds, float64(max(s.packets-old.packets, 0))/seconds
	}
	n.samples, n.deepest = append(n.samples[max(len(n.samples)-samplesKept+1, 0):], s), 0
}

// split shares an area between the table and the graphs.
func (n *network) split(area paint.Rect, upright bool) (table, graphs paint.Rect) {
	const width, height = 250, 214
	if upright {
		return paint.Box(area.X, area.Y, area.W, area.H-height-4), paint.Box(area.X, area.Y+area.H-height, area.W, height)
	}
	return paint.Box(area.X, area.Y, area.W-width-6, area.H), paint.Box(area.X+area.W-width, 8, width-2, area.Y+area.H-10)
}

var (
	captionFont = paint.Font{Size: 11, Color: ui.Mist}
	figureFont  = paint.Font{Size: 13, Weight: paint.Bold, Color: ui.White}
)

func (n *network) draw(c *paint.Canvas, box paint.Rect, upright bool) {
	c.Fill(box, 14, ui.Slate)
	if len(n.samples) == 0 {
		return
	}
	box = box.Grow(-11)
	last, path := n.samples[len(n.samples)-1], n.stats.Path.String()
	if len(n.stats.Peers) == 0 {
		path = "none"
	}
	facts := [][2]string{
		{"Path", path}, {"Delay", fmt.Sprint(n.stats.Delay, " fr")},
		{"Loss", fmt.Sprintf("%.0f%%", 100*last.loss)}, {"Packets", fmt.Sprintf("%.0f/s", last.packetRate)},
	}
	for i, fact := range facts {
		x := box.X + box.W*float64(i)/float64(len(facts))
		c.Text(fact[0], paint.Pt(x, box.Y+5), captionFont)
		c.Text(fact[1], paint.Pt(x, box.Y+21), figureFont)
	}

	pitch := min(80, (box.H-84)/3)
	cell, step := paint.Box(box.X, box.Y+38, box.W, pitch-8), paint.Pt(0, pitch)
	if upright {
		cell.W, cell.H, step = (box.W-16)/3, 58, paint.Pt((box.W+8)/3, 0)
	}
	for i, g := range graphs {
		g.draw(c, paint.Box(cell.X+step.X*float64(i), cell.Y+step.Y*float64(i), cell.W, cell.H), n.samples)
	}
	top := cell.Y + 2*step.Y + cell.H + 8
	drawPacket(c, paint.Box(box.X, top, box.W, box.Y+box.H-top), n.packet)
}

type graph struct {
	title, unit string
	color       paint.Color
	floor       float64 // the least value at the top, so that noise stays small
	value       func(sample) float64
}

var graphs = []graph{
	{"Round trip", "ms", ui.Green, 100, func(s sample) float64 { return s.roundTrip }},
	{"Rollback", "frames", ui.Violet, 8, func(s sample) float64 { return s.rollback }},
	{"Sent", "B/s", ui.Gold, 200, func(s sample) float64 { return s.rate }},
}

func (g graph) draw(c *paint.Canvas, box paint.Rect, samples []sample) {
	plot := paint.Box(box.X, box.Y+16, box.W, box.H-16)
	c.Fill(plot, 5, ui.Night.Fade(0.7))
	top, recent, pitch := g.floor, 0.0, (plot.W-6)/samplesKept
	for i, s := range samples {
		for g.value(s) > top {
			top *= 2
		}
		if i >= len(samples)-rateSamples/2 {
			recent = max(recent, g.value(s))
		}
	}
	for i, s := range samples {
		if height := g.value(s) / top * (plot.H - 6); height > 0 {
			x, y := plot.X+plot.W-3-float64(len(samples)-i)*pitch, plot.Y+plot.H-3-height
			c.Fill(paint.Box(x, y, pitch, height), 0, g.color.Fade(0.35))
			c.Fill(paint.Box(x, y-0.75, pitch, 1.5), 0, g.color)
		}
	}
	c.Text(fmt.Sprint(top), paint.Pt(plot.X+4, plot.Y+8), paint.Font{Size: 11, Color: ui.Mist})
	c.Text(g.title, paint.Pt(box.X, box.Y+6), captionFont)
	figure := paint.Font{Size: 12, Weight: paint.Bold, Color: g.color, Align: paint.Right}
	c.Text(fmt.Sprintf("%.0f %s", recent, g.unit), paint.Pt(box.X+box.W, box.Y+6), figure)
}

var fieldColors = []paint.Color{ui.Teams[0], ui.Gold, ui.Green, ui.Teams[1], ui.Violet, paint.Hex(0xff9f5a)}

// drawPacket shows each bit as a cell in its field's colour, over as many of the fields' names and values as fit.
func drawPacket(c *paint.Canvas, box paint.Rect, fields []lockstep.PacketField) {
	var bits int
	for _, field := range fields {
		bits += field.Bits
	}
	c.Text("Last packet (field:bits)", paint.Pt(box.X, box.Y+6), captionFont)
	total := paint.Font{Size: 12, Weight: paint.Bold, Color: ui.White, Align: paint.Right}
	c.Text(fmt.Sprintf("%d bits, %d B", bits, (bits+7)/8), paint.Pt(box.X+box.W, box.Y+6), total)

	x, pitch := box.X, box.W/float64(max(bits, 48))
	pen := paint.Pt(box.X, box.Y+42)
	for i, field := range fields {
		font := paint.Font{Size: 11, Color: fieldColors[i%len(fieldColors)]}
		if field.Bits == 0 {
			continue
		}
		for range field.Bits {
			c.Fill(paint.Box(x, box.Y+17, pitch*0.75, 14), 0, font.Color)
			x += pitch
		}
		label := fmt.Sprintf("%s:%d", field.Name, field.Bits)
		if field.Value != 0 {
			label += fmt.Sprintf(" (%d)", field.Value)
		}
		if pen.X+c.Width(label, font) > box.X+box.W {
			pen = paint.Pt(box.X, pen.Y+14)
		}
		if pen.Y < box.Y+box.H+2 {
			c.Text(label, pen, font)
		}
		pen.X += c.Width(label, font) + 8
	}
}
