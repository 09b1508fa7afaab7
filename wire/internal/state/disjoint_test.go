package state_test

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/instep-netcode/instep/wire" // it gives package schema the methods that make a custom codec
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/mem/journal"
	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/internal/state"
)

type branch struct {
	Own   [2]byte
	Bytes []byte
	One   *byte
	Next  *branch
	Named map[int]*branch
}

// randomBranches links a few branches to each other and into one array, so that some share memory.
func randomBranches(random *rand.Rand) *branch {
	array := make([]byte, 100)
	branches := []*branch{{}, {}, {}, {}}
	pick := func() *branch { return branches[random.IntN(len(branches))] }
	for range 8 {
		b, start := pick(), random.IntN(90)
		switch random.IntN(6) {
		case 0:
			b.Bytes = array[start : start+random.IntN(3) : start+2+random.IntN(8)]
		case 1:
			b.One = &array[start]
		case 2:
			b.One = &pick().Own[1]
		case 3:
			b.Next = pick()
		case 4:
			b.Named = map[int]*branch{1: pick(), 2: nil}
		default:
			b.Named = pick().Named
		}
	}
	return branches[0]
}

func TestTheSurveyAgreesWithTheSearch(t *testing.T) {
	node, err := schema.Build(reflect.TypeFor[branch](), "", schema.Wide)
	require.NoError(t, err)
	typed := mem.TypedFor[branch]()
	outcomes := map[bool]int{}
	for seed := range uint64(500) {
		live := typed.Var(randomBranches(rand.New(rand.NewPCG(seed, 0))))
		aliases, err := state.SearchAliases(node, live, journal.Origins{})
		want := len(aliases) == 0 && err == nil
		outcomes[want]++
		require.Equal(t, want, state.IsDisjoint(node, live, journal.Origins{}), "seed %d", seed)

		var saved journal.Journal
		copied, recorder := typed.Var(new(branch)), journal.NewRecorder(live, journal.Tree)
		saved.CopyInto(copied)
		require.NoError(t, recorder.Save(&saved))
		require.Equal(t, want, state.IsDisjoint(node, copied, recorder.Origins(&saved)), "the copy, seed %d", seed)
	}
	assert.Greater(t, outcomes[true], 50)
	assert.Greater(t, outcomes[false], 50)
}
