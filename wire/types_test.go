package wire_test

import (
	"errors"
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/instep-netcode/instep/wire"
)

//go:generate go run ./cmd/wiregen -type FastSink,FastBase -o types_wire_test.go

// Num stands for lockstep/fixed's type, which wire must not import.
type Num int64

func (Num) FractionBits() int { return 16 }

type Suit uint8

func (Suit) WireTag() string  { return "range=0..3" }
func (s Suit) String() string { return [...]string{"clubs", "diamonds", "hearts", "spades"}[s%4] }

type Shape interface{ Area() int }

type Square struct {
	Side uint8 `wire:"range=0..15"`
}

type Polygon struct{ Corners []int8 }

type Stray struct{}

func (s Square) Area() int { return int(s.Side) * int(s.Side) }
func (*Polygon) Area() int { return 0 }
func (Stray) Area() int    { return 0 }

type Gun struct{ Name string }

var pistol, rifle = &Gun{"pistol"}, &Gun{"rifle"}

// Interval refuses to decode backwards, and works out a field that is not sent.
type Interval struct {
	Low, High uint8 `wire:"bits=4"`
	Length    uint8 `wire:"-"`
}

var errBackwards = errors.New("the interval runs backwards")

func (i *Interval) AfterDecode() error {
	if i.Length = i.High - i.Low; i.Low > i.High {
		return errBackwards
	}
	return nil
}

type Tree struct {
	Value int8
	Kids  []Tree
	Next  *Tree
}

func init() {
	wire.DefineUnion[Shape](Square{}, &Polygon{})
	wire.DefineTable(pistol, rifle)
	wire.DefineProxy(
		func(d time.Weekday) (uint8, error) { return uint8(d), nil },
		func(n uint8) (time.Weekday, error) { return time.Weekday(n), nil })
	wire.DefineCodec(
		func(w *wire.Writer, a *netip.Addr) error {
			if !a.Is4() {
				return errors.New("need an IPv4 address")
			}
			return wire.Write(w, new(a.As4()), "")
		},
		func(r *wire.Reader, a *netip.Addr) error {
			var octets [4]byte
			err := wire.Read(r, &octets, "")
			*a = netip.AddrFrom4(octets)
			return err
		})
}

// PlainSink has a field of every kind, and FastSink is the same with generated code.
type PlainSink struct {
	Flag     bool
	Int      int
	Score    uint16     `wire:"range=0..14605,step=115"`
	Next     uint16     `wire:"from=Score,range=-3..4"`
	Big      int64      `wire:"varint"`
	Colour   string     `wire:"enum=red|green|blue"`
	Suit     Suit       `wire:"mix"`
	Cells    [5]uint8   `wire:"range=0..2,mix"`
	Floats   [2]float64 `wire:"half"`
	Single   float64    `wire:"single"`
	Full     float32
	Pos      [3]float32 `wire:"range=-100..100,step=0.01"`
	Fine     float64    `wire:"range=-pi..pi,bits=20"`
	Heading  float32    `wire:"angle=-180..180,bits=9"`
	Turn     uint16     `wire:"angle,bits=5"`
	Rotation [4]float32 `wire:"rotation"`
	Speed    Num        `wire:"range=-4..4,step=0.01"`
	Name     string     `wire:"maxlen=31"`
	Code     string     `wire:"len=3,ascii"`
	Blob     []byte
	Items    []Square        `wire:"maxlen=200"`
	Prices   map[string]int8 `wire:"key.maxlen=9"`
	Optional *Interval
	Shape    Shape
	Gun      *Gun
	Day      time.Weekday `wire:"range=0..6"`
	Random   rand.PCG
	Tree     Tree
	hidden   int16
}

type FastSink PlainSink

func sink() *PlainSink {
	return &PlainSink{
		Flag: true, Int: -2, Score: 230, Next: 228, Big: -1 << 40, Colour: "blue", Suit: 2, Cells: [5]uint8{2, 0, 1, 1, 2},
		Floats: [2]float64{0.1, -65504}, Single: 0.1, Full: 1.5, Pos: [3]float32{-100, 0.07, 99.995}, Fine: 1, Heading: 270, Turn: 65000,
		Rotation: [4]float32{0.1826, -0.3651, 0.5477, -0.7303}, Speed: -98304, Name: "héro", Code: "K7Q", Blob: []byte{1, 2, 3},
		Items: []Square{{1}, {15}, {0}, {7}, {9}}, Prices: map[string]int8{"b": -1, "a": 1}, Optional: &Interval{Low: 2, High: 9},
		Shape: &Polygon{[]int8{-1, 1}}, Gun: rifle, Day: time.Friday, Random: *rand.NewPCG(1, 2),
		Tree: Tree{1, []Tree{{Value: 2}}, &Tree{Value: 3}}, hidden: -300,
	}
}

type FastBase struct {
	ID uint8 `wire:"bits=4"`
}
