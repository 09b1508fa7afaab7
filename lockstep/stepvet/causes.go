package stepvet

import (
	"fmt"
	"regexp"
	"strings"
)

// cause is a way to lose determinism, or a set of them.
type cause uint16

const (
	mapOrder cause = 1 << iota
	clock
	timeZone
	randomness
	concurrency
	globalWrite
	inputOutput
	drawing
	unstableSort
	fusedFloat
	inexactMath
	// logging is never reported. It is tracked because it may be what a comment is there for.
	logging
	// idleComment is an ignore comment that names no cause and hides none, and so would hide the next.
	idleComment

	// floats are the causes that "instep go" cures.
	floats = fusedFloat | inexactMath
)

type causeText struct {
	cause      cause
	name, cure string
}

var causeTexts = []causeText{
	{mapOrder, "map order", "range over slices.Sorted(maps.Keys(m)), or keep a slice"},
	{clock, "clock", "count frames with Frame.Number"},
	{timeZone, "time zone", "use UTC or time.FixedZone"},
	{randomness, "randomness", "draw from Frame.Rand"},
	{concurrency, "concurrency", "do the work in order, on Step's goroutine"},
	{globalWrite, "package variable", "keep it in the state, so that a rollback restores it"},
	{inputOutput, "I/O", "pass data in as input, a command or settings, and out with Frame.Emit"},
	{drawing, "drawing", "move it to Draw, since a rollback neither restores images nor runs a frame only once"},
	{unstableSort, "unstable sort", "use slices.SortStableFunc, or break every tie"},
	{fusedFloat, "fused float", `build with "instep go", round each product as in float64(a*b), or use package fixed`},
	{inexactMath, "inexact math", `build with "instep go", or use package fixed`},
	{logging, "logging", ""},
	{idleComment, "idle comment", "remove it, or name the cause that it is for"},
}

// texts returns the texts of the causes in the set.
func (c cause) texts() []causeText {
	var found []causeText
	for _, text := range causeTexts {
		if c&text.cause != 0 {
			found = append(found, text)
		}
	}
	return found
}

func (c cause) String() string {
	var names []string
	for _, text := range c.texts() {
		names = append(names, text.name)
	}
	return strings.Join(names, ", ")
}

// Set reads a list of causes, as the value of a flag.
func (c *cause) Set(list string) error {
	causes, rest := cutCauses(list)
	if rest != "" {
		return fmt.Errorf("no cause is called %q; the causes are: %s", rest, ^(logging | idleComment))
	}
	*c = causes
	return nil
}

// pattern matches the name at the start of a text, in any letter case, and with a
// space, a hyphen or nothing between its words.
func (t causeText) pattern() *regexp.Regexp {
	words := strings.NewReplacer(" ", "[ _-]?", "/", "/?").Replace(t.name)
	return regexp.MustCompile(`^(?i)` + words + `\b`)
}

// cutCauses returns the causes that are listed at the start of text, and what follows.
func cutCauses(text string) (causes cause, rest string) {
	text = strings.TrimLeft(text, ", \t")
	for _, candidate := range causeTexts {
		if name := candidate.pattern().FindString(text); name != "" {
			causes, rest = cutCauses(text[len(name):])
			return candidate.cause | causes, rest
		}
	}
	return 0, text
}
