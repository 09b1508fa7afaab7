package game

import (
	"example.com/physics"

	"github.com/instep-netcode/instep/lockstep"
)

type World struct{ Space physics.Space }

func (w *World) Init(lockstep.Setup) { w.Space.Joints = append(w.Space.Joints, physics.NewPin()) }

func (w *World) Step(*lockstep.Frame[bool]) { w.Space.Step() }
