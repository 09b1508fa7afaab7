package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire/gen"
	"github.com/instep-netcode/instep/wire/internal/trial"
)

var (
	seed    = flag.Uint64("seed", 1, "of the random schemas")
	schemas = flag.Int("schemas", 24, "how many random schemas to try")
)

const instep = "github.com/instep-netcode/instep"

// enterModule moves to a new module with these files. It needs no network, as it requires
// just what Instep does, and its path lets it import wire's internal packages.
func enterModule(t *testing.T, files map[string]string) {
	if testing.Short() {
		t.Skip("builds a module")
	}
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	files["go.sum"] = read(t, filepath.Join(root, "go.sum"))
	files["go.mod"] = strings.Replace(read(t, filepath.Join(root, "go.mod")), instep, instep+"/wire/game", 1) +
		fmt.Sprintf("\nrequire %s v0.0.0\nreplace %[1]s => %q\n", instep, root)
	t.Chdir(t.TempDir())
	t.Setenv("GOFLAGS", "-trimpath") // so that the build cache serves any directory
	for name, text := range files {
		write(t, name, text)
	}
}

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(text)
}

func write(t *testing.T, name, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
	require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
}

func goCommand(t *testing.T, args ...string) string {
	output, err := exec.Command("go", args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func TestBothCodecsAgreeOnRandomSchemas(t *testing.T) {
	t.Logf("-seed %d", *seed)
	source := `package game
import ("errors"; "image"; "math/big"; "math/rand/v2"; "sync"; "sync/atomic"; "time"; "` + instep + `/wire")
var _ struct{ image.Point; time.Month; rand.PCG; atomic.Int32; big.Int; sync.Mutex }
` + trial.Prelude + trial.Types(*seed, "Plain", *schemas) + trial.Types(*seed, "Fast", *schemas) +
		trial.OffsetTypes("Plain") + trial.OffsetTypes("Fast")
	test := `package game
import ("testing"; "` + instep + `/wire/internal/trial")
func Test(t *testing.T) {
`
	var names []string
	for i := range *schemas {
		names = append(names, fmt.Sprint("Fast", i))
		test += fmt.Sprintf(`t.Run("%[1]d", func(t *testing.T) {
			trial.Agree[Plain%[1]d, Fast%[1]d](t, %[2]d)
			trial.Agree[struct{ A bool; B [2]Plain%[1]d }, struct{ A bool; B [2]Fast%[1]d }](t, %[2]d)
			trial.Laws[Plain%[1]d](t, %[2]d)
			t.Log("state:", trial.ExactLaws[Plain%[1]d](t, %[2]d))
		})
`, i, *seed)
	}
	for i := range trial.Offsets {
		names = append(names, fmt.Sprint("FastOffset", i))
		test += fmt.Sprintf("trial.Agree[PlainOffset%[1]d, FastOffset%[1]d](t, %[2]d)\n", i, *seed)
	}
	enterModule(t, map[string]string{"game.go": source, "game_test.go": test + "}"})
	require.NoError(t, run("", names, ""))
	goCommand(t, "vet", "-copylocks=false", "-structtag=false", ".") // those two would fault the random types
	assert.Contains(t, goCommand(t, "test", "-v", "-vet=off", "."), "state: true")
}

const game = `//go:build !never

package main

import (
	"fmt"

	codec "` + instep + `/wire"
)

//go:generate go run ` + instep + `/wire/cmd/wiregen

type player struct {
	health uint8 ` + "`wire:\"range=0..100\"`" + `
	Name   string
}

// None of these may clash with a name in the output.
var wire, pack, math, binary, min, max, clear, new, copy int

func main() {
	var p player
	data, err := codec.Marshal(&player{health: 100, Name: "Al"})
	fmt.Printf("%x %v %v %v", data, err, codec.Unmarshal(data, &p), p)
}
`

func TestGoGenerateThenEditThenGenerateAgain(t *testing.T) {
	enterModule(t, map[string]string{"main.go": game, "broken_test.go": "package main\nvar _ = missing"})
	goCommand(t, "generate", ".")
	assert.Contains(t, read(t, "main_wire.go"), "//go:build !never")
	assert.Equal(t, "64812036 <nil> <nil> {100 Al}", goCommand(t, "run", "."))

	write(t, "main.go", strings.Replace(game, "Name   string", "Name string\nAdded bool", 1))
	assert.Contains(t, goCommand(t, "run", "."), "no longer matches its fields or tags; run go generate")

	// After a rename the old output does not even compile, and must not stand in the way.
	write(t, "main.go", strings.ReplaceAll(game, "Name", "Nick"))
	require.NoError(t, run("main.go", nil, ""))
	assert.Contains(t, read(t, "main_wire.go"), "v.Nick")
}

// firstRelease is how the first release's output starts.
const firstRelease = gen.Header + `

package %s

import "` + instep + `/wire"

func (*%s) WireCode() *wire.Code { return wire.NewCode[%[2]s](0, nil, nil, nil, nil) }
`

func TestOneGoGenerateMendsTheFirstReleasesOutput(t *testing.T) {
	const directive = "//go:generate go run " + instep + "/wire/cmd/wiregen\n"
	enterModule(t, map[string]string{
		"game.go":           "package game\nimport \"" + instep + "/wire/game/item\"\n" + directive + "type Bag struct{ Items []item.Item `wire:\"maxlen=3\"` }",
		"game_wire.go":      fmt.Sprintf(firstRelease, "game", "Bag"),
		"item/item.go":      "package item\n" + directive + "type Item struct{ Kind uint8 `wire:\"bits=3\"` }",
		"item/item_wire.go": fmt.Sprintf(firstRelease, "item", "Item"),
	})
	output, err := exec.Command("go", "build", "./...").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "item_wire.go")
	goCommand(t, "generate", "./...") // which comes to the importer first
	goCommand(t, "build", "./...")
}

func TestRefusals(t *testing.T) {
	enterModule(t, map[string]string{"main.go": "package main\n" +
		"type Bad struct{ Health uint8 `wire:\"rnage=0..9\"` }\ntype List[T any] []T\ntype Index map[[2]int]int\nfunc main() {}"})
	assert.ErrorContains(t, run("", []string{"Bad"}, ""), `Bad.Health: unknown tag option "rnage"`)
	assert.ErrorContains(t, run("", []string{"Missing"}, ""), "no type Missing")
	assert.ErrorContains(t, run("", []string{"List"}, ""), "generic")
	assert.ErrorContains(t, run("", []string{"Index"}, ""), "gains nothing")
	assert.ErrorContains(t, run("", []string{"Bad"}, "main.go"), "not written by wiregen")
	assert.ErrorContains(t, run("other.go", nil, ""), "found no struct")
	assert.NoFileExists(t, "bad_wire.go")
}
