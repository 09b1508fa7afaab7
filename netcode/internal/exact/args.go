package exact

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A commandLine is the go command's arguments, with the two flags that matter here.
type commandLine struct {
	args    []string // without -overlay
	dir     string   // of -C, which may lead to a module that needs another toolchain
	overlay string
}

// valueFlags are the flags of "go run" and "go tool" that take the next argument.
var valueFlags = []string{
	"C", "asmflags", "buildmode", "compiler", "covermode", "coverpkg", "exec", "gccgoflags", "gcflags",
	"installsuffix", "ldflags", "mod", "modfile", "overlay", "p", "pgo", "pkgdir", "tags", "toolexec",
}

// parseCommandLine leaves alone the arguments that go on to the user's program.
func parseCommandLine(args []string) commandLine {
	var line commandLine
	verb := ""
	for len(args) > 0 {
		name, value, hasValue := splitFlag(args[0])
		startsProgram := name == "" && (verb == "run" || verb == "tool")
		if startsProgram || name == "args" || args[0] == "--" {
			break
		}
		length := 1
		if !hasValue && slices.Contains(valueFlags, name) && len(args) > 1 {
			value, length = args[1], 2
		}
		switch {
		case name == "" && verb == "":
			verb = args[0]
		case name == "C":
			line.dir = value
		}
		if name == "overlay" && value != "" {
			line.overlay = value
		} else {
			line.args = append(line.args, args[:length]...)
		}
		args = args[length:]
	}
	line.args = append(line.args, args...)
	return line
}

// splitFlag returns an empty name for an argument that is not a flag.
func splitFlag(arg string) (name, value string, hasValue bool) {
	flag, isFlag := strings.CutPrefix(arg, "-")
	if !isFlag {
		return "", "", false
	}
	return strings.Cut(strings.TrimPrefix(flag, "-"), "=")
}

// goflagsField matches one flag in GOFLAGS, where quotes enclose any that holds a space.
var goflagsField = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)

// overlayPath returns the overlay that the go command would read, if any.
func (c commandLine) overlayPath(goflags string) string {
	path := c.overlay
	for _, field := range slices.Backward(goflagsField.FindAllString(goflags, -1)) {
		name, value, _ := splitFlag(strings.Trim(field, `'"`))
		if name == "overlay" && path == "" {
			path = value
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.dir, path)
}
