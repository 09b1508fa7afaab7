package main

import (
	"testing"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/stretchr/testify/require"
)

func TestMembersAndGuestsPaintOneFloor(t *testing.T) {
	options := locksteptest.Options[Keys]{Config: lockstep.Config{Players: 20, Seats: seats}, Frames: 300, Seed: 1}
	world, err := locksteptest.Play(func() *World { return &World{} }, options)
	require.NoError(t, err)
	painted := map[uint8]bool{}
	for _, row := range world.Floor {
		for _, team := range row {
			painted[team] = true
		}
	}
	require.Len(t, painted, 1+teams)
}
