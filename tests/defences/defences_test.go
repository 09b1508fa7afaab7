//go:build !js

package defences

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
)

// A verdict is a cell of the table in the manual.
type verdict string

const (
	yes        verdict = "yes"
	no         verdict = "no"
	bySchedule verdict = "by luck"
	elsewhere  verdict = "across machines" // see TestAcrossMachines
)

type game struct {
	name        string
	audit, play func() error
}

func of[S any, G lockstep.Game[S, uint8]](prepare ...func(G)) game {
	newState := func() G {
		state := G(new(S))
		for _, p := range prepare {
			p(state)
		}
		return state
	}
	opts := locksteptest.Options[uint8]{Frames: 1200, Seed: 1}
	return game{
		name:  reflect.TypeFor[S]().Name(),
		audit: func() error { return locksteptest.Audit(newState(), opts) },
		play:  func() error { _, err := locksteptest.Play(newState, opts); return err },
	}
}

func TestWhichDefenceCatchesEachFault(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds and runs stepvet")
	}
	report, _ := exec.Command("go", "run", "../../lockstep/cmd/stepvet", "-test=false", ".").CombinedOutput()
	manual, err := os.ReadFile("../../docs/determinism.md")
	require.NoError(t, err)

	openScript := func(g *File) {
		g.Script, err = os.Open("games.go")
		require.NoError(t, err)
		t.Cleanup(func() { g.Script.Close() })
	}
	difficulty := 0
	choose := func(g *LocalSetting) { difficulty++; g.Difficulty = difficulty }

	for _, row := range []struct {
		game
		rule         string // that stepvet names
		audit, match verdict
		field        string // that the other two name
	}{
		{of[MapOrder](), "map order", yes, yes, "Sum"},
		{of[Clock](), "clock", yes, yes, "Stamp"},
		{of[GlobalRandom](), "randomness", yes, yes, "Total"},
		{of[Goroutines](), "concurrency", bySchedule, bySchedule, "Sum"},
		{of[Select](), "concurrency", yes, yes, "Sum"},
		{of[PackageVariable](), "package variable", yes, yes, "Newest"},
		{of(openScript), "I/O", yes, yes, "Sum"},
		{of[UnstableSort](), "unstable sort", no, no, ""},
		{of[FusedFloat](), "fused float", no, elsewhere, ""},
		{of[InexactMath](), "inexact math", no, elsewhere, ""},
		{of[HiddenState](), "", yes, yes, "Sum"},
		{of[PartialSave](), "", yes, yes, ""},
		{of[Rerun](), "", yes, yes, "Shots"},
		{of(choose), "", no, yes, "Damage"},
		{of[Sound](), "", no, no, ""},
	} {
		t.Run(row.name, func(t *testing.T) {
			vet, rule := no, ""
			if found := regexp.MustCompile(`:\d+: ([^:]+): .*\(defences\.` + row.name + `\.`).FindSubmatch(report); found != nil {
				vet, rule = yes, string(found[1])
			}
			assert.Equal(t, row.rule, rule, "%s", report)
			check(t, row.audit, row.field, row.game.audit())
			check(t, row.match, row.field, row.play())

			assert.Equal(t, row.name != "Sound", vet == yes || row.audit == yes || row.match == yes, "caught")
			assert.Regexp(t, fmt.Sprintf("\\| `%s` \\|[^|]+\\| %s \\| %s \\| %s \\|", row.name, vet, row.audit, row.match), string(manual))
		})
	}
}

func check(t *testing.T, want verdict, field string, err error) {
	t.Helper()
	var desync lockstep.Desync
	switch {
	case want == yes || want == bySchedule && err != nil:
		t.Log(err)
		require.True(t, errors.As(err, &desync), "got %v", err)
		assert.Contains(t, desync.Field, field)
	default:
		assert.NoError(t, err)
	}
}
