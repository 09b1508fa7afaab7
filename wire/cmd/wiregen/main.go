// Wiregen writes Go code that encodes and decodes types several times faster than package
// wire does unaided, with the same bytes. Package wire finds and uses it by itself.
//
// Put this line in the file that declares the types, and run go generate:
//
//	//go:generate go run github.com/instep-netcode/instep/wire/cmd/wiregen -type Player,World
//
// It writes player_wire.go, after the first type, or the file named by -o. Without -type,
// it takes each struct in that file that has a wire tag, and writes FILE_wire.go.
//
// Wiregen builds the package and runs its init functions, so that it sees the same layouts
// as the program will, unions and custom codecs included.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	types := flag.String("type", "", "the `names` of the types, with commas (default: each struct with a wire tag)")
	output := flag.String("o", "", "the `file` to write (default: TYPE_wire.go, or FILE_wire.go without -type)")
	flag.Parse()
	names := strings.FieldsFunc(*types+" "+strings.Join(flag.Args(), " "), func(r rune) bool { return r == ',' || r == ' ' })
	if err := run(os.Getenv("GOFILE"), names, *output); err != nil {
		fmt.Fprintln(os.Stderr, "wiregen:", err)
		os.Exit(1)
	}
}

// run works on the package in the current directory. goFile is where go generate found us, if it did.
func run(goFile string, names []string, output string) error {
	files, err := readPackage()
	if err != nil {
		return err
	}
	home, chosen, err := chooseTypes(files, goFile, names)
	if err != nil {
		return err
	}
	if output == "" {
		output = home.outputName(names)
	}
	if old, err := os.ReadFile(output); err == nil && len(old) > 0 && !isGenerated(old) {
		return fmt.Errorf("%s was not written by wiregen, so it is left alone; choose another file with -o", output)
	}
	source, err := generate(files, home, chosen)
	if err != nil {
		return err
	}
	return os.WriteFile(output, source, 0o666)
}

// driver runs inside the package, as a test, since only that can name a command's types and
// unexported ones. Its imports have names that the package is unlikely to declare.
const driver = `package %s

import (
	wiregenOS "os"
	wiregenReflect "reflect"
	wiregenTesting "testing"

	wiregenGen "github.com/instep-netcode/instep/wire/gen"
)

func TestWiregenDriver(t *wiregenTesting.T) {
	source, err := wiregenGen.File(%[1]q, %q, wiregenTypes...)
	if err != nil {
		wiregenOS.WriteFile(%q, []byte(err.Error()), 0o600)
	} else if err := wiregenOS.WriteFile(%q, source, 0o600); err != nil {
		t.Fatal(err)
	}
}

var wiregenTypes = []wiregenReflect.Type{wiregenReflect.TypeFor[%s]()}
`

func generate(files []sourceFile, home sourceFile, names []string) ([]byte, error) {
	temp, err := os.MkdirTemp("", "wiregen")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(temp)
	in := func(name string) string { return filepath.Join(temp, name) }

	// The overlay adds the driver, and hides what may not compile: old output, and tests.
	replace := map[string]string{"wiregen_driver_test.go": in("driver.go")}
	for _, f := range files {
		if f.generated || f.isTest() && !home.isTest() {
			replace[f.name] = ""
		}
	}
	for _, name := range importedOutput() {
		replace[name] = ""
	}
	overlay, _ := json.Marshal(struct{ Replace map[string]string }{replace})
	program := fmt.Sprintf(driver, home.packageName, home.buildLine, in("error"), in("source"),
		strings.Join(names, "](), wiregenReflect.TypeFor["))
	err = errors.Join(os.WriteFile(in("overlay.json"), overlay, 0o600), os.WriteFile(in("driver.go"), []byte(program), 0o600))
	if err != nil {
		return nil, err
	}
	log, err := exec.Command("go", "test", "-overlay", in("overlay.json"), "-vet=off", "-count=1", "-run=^TestWiregenDriver$", ".").CombinedOutput()
	if refusal, _ := os.ReadFile(in("error")); len(refusal) > 0 {
		return nil, errors.New(string(refusal))
	}
	if err != nil {
		return nil, fmt.Errorf("the package must build, and its init functions run, on this machine (build tags go in GOFLAGS): %w\n%s", err, bytes.TrimSpace(log))
	}
	return os.ReadFile(in("source"))
}
