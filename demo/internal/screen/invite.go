//go:build js || desktop

package screen

import (
	"net/netip"
	"net/url"
	"time"

	qrcode "github.com/skip2/go-qrcode"

	"github.com/instep-netcode/instep/demo/internal/host"
	"github.com/instep-netcode/instep/demo/internal/paint"
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/demo/internal/ui"
)

// invite is a room's code and link, as text and for a phone's camera.
type invite struct {
	code, link string
	local      bool     // the link leads only to this machine
	squares    [][]bool // nil if it is too long for a QR code
	copyLabel  string
	copiedAt   time.Time
}

func newInvite(code, link string) invite {
	i := invite{code: code, link: link}
	if parsed, err := url.Parse(link); err == nil {
		address, _ := netip.ParseAddr(parsed.Hostname())
		i.local = address.IsLoopback() || parsed.Hostname() == "localhost"
	}
	if qr, err := qrcode.New(link, qrcode.Low); err == nil && !i.local {
		i.squares = qr.Bitmap()
	}
	return i
}

func (i *invite) addTo(p *ui.Panel, a *App) {
	p.Add(ui.Picture{Height: 112, Draw: func(box paint.Rect) { i.draw(a.canvas, box) }})
	button := ui.Button{Label: "Copy link", Primary: p.Name == play.Lobby, Do: func() {
		if i.copyLabel, i.copiedAt = "Copied", a.now; !host.Copy(i.link) {
			i.copyLabel = "No clipboard here"
		}
	}}
	if a.now.Sub(i.copiedAt) < 2*time.Second {
		button.Label = i.copyLabel
	}
	p.Add(button)
}

func (i *invite) draw(c *paint.Canvas, box paint.Rect) {
	c.Fill(box, 12, ui.Night.Fade(0.7))
	if i.squares != nil {
		c.Bitmap(i.squares, paint.Box(box.X+4, box.Y+4, box.H-8, box.H-8))
		box.X, box.W = box.X+box.H, box.W-box.H
	}
	small, x := paint.Font{Size: 12, Color: ui.Mist, Align: paint.Centre}, box.Centre().X
	hint := "Whoever opens this link joins."
	if i.local {
		hint = "Open it in a second window. For a LAN, use -listen :8080"
	}
	c.Text(i.code, paint.Pt(x, box.Y+27), paint.Font{Size: 32, Weight: paint.Bold, Color: ui.Gold, Align: paint.Centre})
	link := paint.Font{Size: 13, Color: ui.White, Align: paint.Centre}
	c.Text(c.Shorten(i.link, box.W-12, link), paint.Pt(x, box.Y+58), link)
	for n, line := range c.Wrap(hint, box.W-16, small) {
		c.Text(line, paint.Pt(x, box.Y+81+16*float64(n)), small)
	}
}
