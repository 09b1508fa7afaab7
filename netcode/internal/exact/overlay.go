package exact

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// An overlay is the file behind the go command's -overlay flag.
type overlay struct {
	Replace map[string]string
}

func readOverlay(path string) (overlay, error) {
	var read overlay
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &read)
	}
	if err != nil {
		return overlay{}, fmt.Errorf("reading the overlay %s: %w", path, err)
	}
	return read, nil
}

// flag stores the overlay, and returns the field of GOFLAGS that names it.
func (o overlay) flag(cache string) (string, error) {
	data, err := json.Marshal(o)
	if err != nil {
		return "", err
	}
	path, err := store(cache, "overlay.json", data)
	flag := "-overlay=" + path
	if strings.Contains(path, " ") {
		flag = `"` + flag + `"`
	}
	return flag, err
}

var (
	// Package math chooses assembly for a function F by a constant named haveArchF.
	assemblySwitch = regexp.MustCompile(`\b(haveArch(\w+)\s*=\s*)true\b`)
	// assemblyRoutine matches the start of a routine, which for F is named archF.
	assemblyRoutine = regexp.MustCompile(`(?m)^TEXT\s+·(?:arch)?(\w+)`)
	assemblyFile    = regexp.MustCompile(`_(amd64|arm64|386|wasm)\.s$`)

	// These functions never round, so their assembly agrees everywhere, and stays.
	neverRound = []string{"Floor", "Ceil", "Trunc", "Min", "Max"}
)

// A mathOverlay switches off the assembly in one toolchain's package math.
type mathOverlay struct {
	overlay
	// missed lists the routines that round, and for which no switch was found.
	missed []string
}

// overlayMath edits the toolchain's own source, and so suits any release of Go.
func overlayMath(goroot, cache string) (mathOverlay, error) {
	dir := filepath.Join(goroot, "src", "math")
	entries, err := os.ReadDir(dir)
	if err != nil {
		return mathOverlay{}, fmt.Errorf("reading the source of package math: %w", err)
	}
	result := mathOverlay{overlay: overlay{Replace: map[string]string{}}}
	var routines, switchedOff []string
	for _, entry := range slices.DeleteFunc(entries, fs.DirEntry.IsDir) {
		path := filepath.Join(dir, entry.Name())
		source, err := os.ReadFile(path)
		if err != nil {
			return mathOverlay{}, err
		}
		if assemblyFile.MatchString(path) {
			for _, routine := range assemblyRoutine.FindAllSubmatch(source, -1) {
				routines = append(routines, string(routine[1]))
			}
		}
		edited, functions := switchOff(source)
		if len(functions) == 0 {
			continue
		}
		switchedOff = append(switchedOff, functions...)
		result.Replace[path], err = store(cache, entry.Name(), edited)
		if err != nil {
			return mathOverlay{}, err
		}
	}
	result.missed = slices.DeleteFunc(routines, func(name string) bool {
		return slices.Contains(neverRound, name) || slices.Contains(switchedOff, name)
	})
	return result, nil
}

// switchOff returns the source with its assembly switched off, and for which functions.
func switchOff(source []byte) (edited []byte, functions []string) {
	// Most files have no switch, and this finds that out sooner than the expression does.
	if !bytes.Contains(source, []byte("haveArch")) {
		return source, nil
	}
	edited = assemblySwitch.ReplaceAllFunc(source, func(declaration []byte) []byte {
		parts := assemblySwitch.FindSubmatch(declaration)
		function := string(parts[2])
		if slices.Contains(neverRound, function) {
			return declaration
		}
		functions = append(functions, function)
		return slices.Concat(parts[1], []byte("false"))
	})
	return edited, functions
}
