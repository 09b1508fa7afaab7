package hockey

import "github.com/instep-netcode/instep/lockstep/fixed"

// Input is what one player is doing. The zero value holds the mallet still.
type Input struct {
	Up, Down, Left, Right bool

	Aim Aim   `wire:"range=0..3"`
	X   int16 `wire:"range=-160..160"`
	Y   int8  `wire:"range=-90..90"`
}

// Aim says what an input's X and Y mean.
type Aim uint8

// The ways to steer.
const (
	Keys    Aim = iota // X and Y are zero
	Pointer            // a place on the table, in half units
	Glide              // the same, but reached no faster than by keys
	Stick              // a velocity, in fullTilt-ths of the keys' speed
)

const fullTilt = 16

// PointAt returns the input that moves a mallet to a place, or as near as it may go.
func PointAt(place fixed.Vec) Input {
	return Input{
		Aim: Pointer,
		X:   int16((2 * place.X.Clamp(-HalfLength, HalfLength)).Round()),
		Y:   int8((2 * place.Y.Clamp(-HalfWidth, HalfWidth)).Round()),
	}
}

// Tilt returns the input of a stick, where a length of one is full speed.
func Tilt(stick fixed.Vec) Input {
	stick = stick.Limit(fixed.One)
	return Input{Aim: Stick, X: int16((stick.X * fullTilt).Round()), Y: int8((stick.Y * fullTilt).Round())}
}

// steer turns a mallet's velocity toward what its player wants.
func (d *Disc) steer(in Input) {
	analog := fixed.V(int(in.X), int(in.Y))
	wanted, accel := fixed.V(axis(in.Left, in.Right), axis(in.Up, in.Down)).WithLen(keySpeed), keyAccel
	// Closing half of the gap each frame arrives without overshooting.
	approach := analog.Mul(fixed.Half).Sub(d.Pos).Mul(fixed.Half)
	switch in.Aim {
	case Pointer:
		wanted, accel = approach.Limit(pointerSpeed), pointerAccel
	case Glide:
		wanted, accel = approach.Limit(keySpeed), 2*keyAccel
	case Stick:
		wanted = analog.Mul(keySpeed / fullTilt).Limit(keySpeed)
	}
	d.Vel = d.Vel.Add(wanted.Sub(d.Vel).Limit(accel))
}

func axis(less, more bool) int {
	switch {
	case less == more:
		return 0
	case more:
		return 1
	}
	return -1
}
