package fixed_test

import (
	"fmt"

	"github.com/instep-netcode/instep/lockstep/fixed"
)

func Example() {
	const friction = 3 * fixed.One / 4
	position, velocity := fixed.V(10, 20), fixed.V(3, 4)
	for range 2 {
		position = position.Add(velocity)
		velocity = velocity.Mul(friction)
	}
	fmt.Println(position, velocity.Len())
	// Output: (15.25, 27) 2.8125
}

func ExampleVec_Dot() {
	// Bounce off a wall whose normal points up the screen.
	velocity, normal := fixed.V(3, 4), fixed.V(0, -1)
	fmt.Println(velocity.Sub(normal.Mul(2 * velocity.Dot(normal))))
	// Output: (3, -4)
}

func ExampleAngle() {
	heading := fixed.Degrees(270) + fixed.HalfTurn
	fmt.Println(heading == fixed.QuarterTurn, heading.Vec())
	// Output: true (0, 1)
}
