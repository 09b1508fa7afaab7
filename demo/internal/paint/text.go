//go:build js || desktop

package paint

import (
	"image"
	"image/draw"
	"math"
	"strings"
	"unicode"

	"github.com/hajimehoshi/ebiten/v2"
	"golang.org/x/image/font/gofont/gobold"
	"golang.org/x/image/font/gofont/gobolditalic"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// Weight picks a typeface.
type Weight int

// The typefaces.
const (
	Regular Weight = iota
	Bold
	Display
)

// Align is the share of a line's width that lies left of its position.
type Align float64

// The alignments.
const (
	Left   Align = 0
	Centre Align = 0.5
	Right  Align = 1
)

// Font says how text is drawn.
type Font struct {
	Size   float64
	Weight Weight
	Color  Color
	Align  Align
}

// maxGlyphs bounds the cache, which resizing the window or odd chat would grow for ever.
const maxGlyphs = 4096

// fonts draws glyph by glyph. Ebiten's text package would also shape complex
// scripts, which the Go fonts lack, and add megabytes to the page.
type fonts struct {
	typefaces [3]*opentype.Font
	glyphs    map[glyphKey]glyph
}

type glyphKey struct {
	weight Weight
	pixels int
	char   rune
}

type glyph struct {
	image   *ebiten.Image // nil for a space
	offset  image.Point
	advance float64
}

func loadFonts() (*fonts, error) {
	f := &fonts{glyphs: map[glyphKey]glyph{}}
	for weight, ttf := range [][]byte{Regular: goregular.TTF, Bold: gobold.TTF, Display: gobolditalic.TTF} {
		var err error
		if f.typefaces[weight], err = opentype.Parse(ttf); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (c *Canvas) glyph(f Font, char rune) glyph {
	if unicode.IsControl(char) {
		char = ' '
	}
	key := glyphKey{f.Weight, max(int(f.Size*c.Scale+0.5), 1), char}
	g, ok := c.fonts.glyphs[key]
	if ok {
		return g
	}
	if len(c.fonts.glyphs) >= maxGlyphs {
		clear(c.fonts.glyphs)
	}
	face, _ := opentype.NewFace(c.fonts.typefaces[f.Weight], &opentype.FaceOptions{Size: float64(key.pixels), DPI: 72}) // never fails
	bounds, mask, corner, advance, _ := face.Glyph(fixed.Point26_6{}, char)
	g = glyph{offset: bounds.Min, advance: float64(advance) / 64}
	if !bounds.Empty() {
		pixels := image.NewRGBA(bounds.Sub(bounds.Min))
		draw.Draw(pixels, pixels.Rect, mask, corner, draw.Src)
		g.image = ebiten.NewImageFromImage(pixels)
	}
	c.fonts.glyphs[key] = g
	return g
}

// Width measures one line.
func (c *Canvas) Width(text string, f Font) float64 {
	var pixels float64
	for _, char := range text {
		pixels += c.glyph(f, char).advance
	}
	return pixels / c.Scale
}

// Text draws one line, with the middle of its capitals at the height of at.
func (c *Canvas) Text(text string, at Point, f Font) {
	x := (at.X - c.Width(text, f)*float64(f.Align)) * c.Scale
	baseline := math.Round((at.Y + 0.36*f.Size) * c.Scale)
	var options ebiten.DrawImageOptions
	options.Filter = ebiten.FilterLinear
	options.ColorScale.Scale(f.Color.R, f.Color.G, f.Color.B, f.Color.A)
	for _, char := range text {
		g := c.glyph(f, char)
		if g.image != nil {
			options.GeoM.Reset()
			options.GeoM.Translate(x+float64(g.offset.X), baseline+float64(g.offset.Y))
			c.Target.DrawImage(g.image, &options)
		}
		x += g.advance
	}
}

// Shorten cuts text to the width, and marks the cut.
func (c *Canvas) Shorten(text string, width float64, f Font) string {
	if c.Width(text, f) <= width {
		return text
	}
	return text[:c.fit(text, width-c.Width("…", f), f)] + "…"
}

// Wrap breaks text into lines of at most that width, between words where it can.
func (c *Canvas) Wrap(text string, width float64, f Font) []string {
	var lines []string
	for text != "" {
		end := c.fit(text, width, f)
		if end < len(text) {
			if space := strings.LastIndexByte(text[:end+1], ' '); space > 0 {
				end = space
			}
		}
		lines = append(lines, text[:end])
		text = strings.TrimLeft(text[end:], " ")
	}
	return lines
}

// fit returns how many bytes of text fit the width: one character's at least.
func (c *Canvas) fit(text string, width float64, f Font) int {
	for i, char := range text {
		if width -= c.glyph(f, char).advance / c.Scale; width < 0 && i > 0 {
			return i
		}
	}
	return len(text)
}
