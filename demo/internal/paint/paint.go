//go:build js || desktop

// Package paint draws smooth shapes and text with Ebiten, in units that suit the screen.
package paint

import (
	"image"
	"image/color"
	"math"

	"github.com/hajimehoshi/ebiten/v2"
)

// Point is a position or a direction.
type Point struct{ X, Y float64 }

// Pt is short for Point{x, y}.
func Pt(x, y float64) Point { return Point{x, y} }

// Add returns p+q.
func (p Point) Add(q Point) Point { return Point{p.X + q.X, p.Y + q.Y} }

// Sub returns p-q.
func (p Point) Sub(q Point) Point { return Point{p.X - q.X, p.Y - q.Y} }

// Mul returns p scaled by k.
func (p Point) Mul(k float64) Point { return Point{p.X * k, p.Y * k} }

// Len returns the length of p.
func (p Point) Len() float64 { return math.Hypot(p.X, p.Y) }

// Rect is a box by its top left corner and size.
type Rect struct{ X, Y, W, H float64 }

// Box is short for Rect{x, y, w, h}.
func Box(x, y, w, h float64) Rect { return Rect{x, y, w, h} }

// Around returns the box of that size with its centre at p.
func Around(p Point, w, h float64) Rect { return Rect{p.X - w/2, p.Y - h/2, w, h} }

// Centre returns the middle of r.
func (r Rect) Centre() Point { return Point{r.X + r.W/2, r.Y + r.H/2} }

// Grow returns r with a margin on every side.
func (r Rect) Grow(by float64) Rect { return Rect{r.X - by, r.Y - by, r.W + 2*by, r.H + 2*by} }

// Has reports whether p is in r.
func (r Rect) Has(p Point) bool { return p.X >= r.X && p.X < r.X+r.W && p.Y >= r.Y && p.Y < r.Y+r.H }

// Color has premultiplied alpha, so one with A = 0 adds light.
type Color struct{ R, G, B, A float32 }

// Hex returns the opaque colour 0xRRGGBB.
func Hex(rgb uint32) Color {
	return Color{float32(rgb>>16) / 255, float32(rgb>>8&255) / 255, float32(rgb&255) / 255, 1}
}

// Fade returns c with its opacity scaled by k.
func (c Color) Fade(k float64) Color { return Color{}.Mix(c, min(max(k, 0), 1)) }

// Glow returns c as light of strength k.
func (c Color) Glow(k float64) Color {
	c.A = 0
	return c.Fade(k)
}

// Mix returns the colour k of the way from c to d.
func (c Color) Mix(d Color, k float64) Color {
	f := float32(k)
	return Color{c.R + (d.R-c.R)*f, c.G + (d.G-c.G)*f, c.B + (d.B-c.B)*f, c.A + (d.A-c.A)*f}
}

// RGBA implements color.Color.
func (c Color) RGBA() (r, g, b, a uint32) {
	return color.RGBA64{uint16(c.R * 0xffff), uint16(c.G * 0xffff), uint16(c.B * 0xffff), uint16(c.A * 0xffff)}.RGBA()
}

// Every shape is a rounded box, shaded by the distance to its edge. One shader
// with no uniforms lets Ebiten batch them all, and needs no multisampling.
const shapeSource = `//kage:unit pixels
package main

func Fragment(_ vec4, at vec2, color vec4, box vec4) vec4 {
	corner := abs(at) - box.xy + box.z
	d := length(max(corner, 0)) + min(max(corner.x, corner.y), 0) - box.z
	d = mix(d, abs(d)-box.w/2, sign(box.w))
	return color * (1 - smoothstep(-0.5, 0.5, d))
}
`

// Canvas draws on Target, at Scale pixels to a unit.
type Canvas struct {
	Target *ebiten.Image
	Scale  float64

	shader *ebiten.Shader
	fonts  *fonts
}

// NewCanvas compiles the shader and loads the fonts.
func NewCanvas() (*Canvas, error) {
	shader, err := ebiten.NewShader([]byte(shapeSource))
	if err != nil {
		return nil, err
	}
	fonts, err := loadFonts()
	return &Canvas{Scale: 1, shader: shader, fonts: fonts}, err
}

// Style says how a shape is drawn.
type Style struct {
	Color  Color
	Round  float64 // the corners' radius
	Stroke float64 // the outline's width; zero fills
	Blur   float64 // the width of the soft edge
}

// Shape draws a rounded box.
func (c *Canvas) Shape(r Rect, s Style) { c.quad(r.Centre(), Pt(1, 0), r.W/2, r.H/2, s) }

// Fill draws a solid rounded box.
func (c *Canvas) Fill(r Rect, round float64, color Color) {
	c.Shape(r, Style{Color: color, Round: round})
}

// Circle draws a disc, or a ring if s has a Stroke.
func (c *Canvas) Circle(at Point, radius float64, s Style) {
	s.Round = radius
	c.quad(at, Pt(1, 0), radius, radius, s)
}

// Line draws a line with round ends.
func (c *Canvas) Line(from, to Point, width float64, s Style) {
	along, length := Pt(1, 0), to.Sub(from).Len()
	if length > 0 {
		along = to.Sub(from).Mul(1 / length)
	}
	s.Round = width / 2
	c.quad(from.Add(to).Mul(0.5), along, (length+width)/2, width/2, s)
}

var quadIndices = []uint16{0, 1, 2, 1, 2, 3}

func (c *Canvas) quad(centre, along Point, halfW, halfH float64, s Style) {
	edge := max(s.Blur, 1.3/c.Scale) // the shader measures in these
	margin := (edge + s.Stroke) / 2
	var vertices [4]ebiten.Vertex
	for i, side := range [4]Point{{-1, -1}, {1, -1}, {-1, 1}, {1, 1}} {
		x, y := side.X*(halfW+margin), side.Y*(halfH+margin)
		at := centre.Add(along.Mul(x)).Add(Pt(-along.Y, along.X).Mul(y)).Mul(c.Scale)
		vertices[i] = ebiten.Vertex{
			DstX: float32(at.X), DstY: float32(at.Y), SrcX: float32(x / edge), SrcY: float32(y / edge),
			ColorR: s.Color.R, ColorG: s.Color.G, ColorB: s.Color.B, ColorA: s.Color.A,
			Custom0: float32(halfW / edge), Custom1: float32(halfH / edge),
			Custom2: float32(min(s.Round, halfW, halfH) / edge), Custom3: float32(s.Stroke / edge),
		}
	}
	c.Target.DrawTrianglesShader(vertices[:], quadIndices, c.shader, nil)
}

// Bitmap draws a square of black and white cells, each a whole number of pixels wide, in the middle of box.
func (c *Canvas) Bitmap(black [][]bool, box Rect) {
	cell := max(int(box.W*c.Scale)/len(black), 1)
	side, centre := cell*len(black), box.Centre().Mul(c.Scale)
	left, top := int(centre.X)-side/2, int(centre.Y)-side/2
	fill := func(x, y, size int, shade Color) {
		c.Fill(Box(float64(left+x)/c.Scale, float64(top+y)/c.Scale, float64(size)/c.Scale, float64(size)/c.Scale).Grow(0.2/c.Scale), 0, shade)
	}
	fill(0, 0, side, Hex(0xffffff))
	for y, row := range black {
		for x, on := range row {
			if on {
				fill(x*cell, y*cell, cell, Hex(0))
			}
		}
	}
}

// Clip narrows Target to a box. Put the old Target back afterwards.
func (c *Canvas) Clip(r Rect) {
	pixels := func(units float64) int { return int(math.Round(units * c.Scale)) }
	c.Target = c.Target.SubImage(image.Rect(pixels(r.X), pixels(r.Y), pixels(r.X+r.W), pixels(r.Y+r.H))).(*ebiten.Image)
}
