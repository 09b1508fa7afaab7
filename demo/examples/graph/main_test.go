package main

import (
	"testing"

	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRollbacksLoseNothing(t *testing.T) {
	require.NoError(t, locksteptest.Audit(&World{}, locksteptest.Options[Keys]{}))
}

func TestChainsSurviveRollbacks(t *testing.T) {
	world, err := locksteptest.Play(func() *World { return &World{} }, locksteptest.Options[Keys]{})
	require.NoError(t, err)
	for _, head := range world.entities[:players] {
		require.NotNil(t, head.Behind, "a minute of wandering picks up a bead")
		for e := head; e.Behind != nil; e = e.Behind {
			assert.Same(t, e, e.Behind.Ahead)
			assert.Same(t, head, e.Behind.Owner)
		}
	}
}
