package rules

import (
	"testing"

	"github.com/instep-netcode/instep/lockstep/locksteptest"
)

func TestEveryFrameSurvivesARollback(t *testing.T) {
	if err := locksteptest.Audit(&World{}, locksteptest.Options[Input]{}); err != nil {
		t.Fatal(err)
	}
}

func TestPeersAgreeOnABadNetwork(t *testing.T) {
	if _, err := locksteptest.Play(func() *World { return &World{} }, locksteptest.Options[Input]{}); err != nil {
		t.Fatal(err)
	}
}
