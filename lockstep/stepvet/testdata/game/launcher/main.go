package main

import (
	"example.com/physics"

	"github.com/instep-netcode/instep/lockstep/stepvet/testdata/game"
)

func main() {
	var world game.World
	world.Space.Joints = append(world.Space.Joints, physics.NewSpring())
}
