// Package fault builds errors that name the field at fault.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The kinds of fault. Package wire exports and documents them.
var (
	ErrType  = errors.New("wire: unusable type")
	ErrValue = errors.New("wire: value cannot be encoded")
	ErrData  = errors.New("wire: malformed data")
)

// shownSteps is how many steps a message keeps from each end of a long path.
const shownSteps = 8

type fieldError struct {
	kind, cause error
	steps       []string // innermost first
}

func (e *fieldError) Unwrap() []error { return []error{e.kind, e.cause} }

func (e *fieldError) Error() string {
	steps := slices.Clone(e.steps)
	if len(steps) > 2*shownSteps {
		steps = slices.Replace(steps, shownSteps, len(steps)-shownSteps, "…")
	}
	slices.Reverse(steps)
	if len(steps) == 0 {
		return "wire: " + e.cause.Error()
	}
	return "wire: " + Join(steps...) + ": " + e.cause.Error()
}

// New returns an error of the given kind, with no path yet.
func New(kind error, format string, args ...any) error {
	return &fieldError{kind: kind, cause: fmt.Errorf(format, args...)}
}

// Wrap gives a kind to an error from user code, unless it is already one of ours.
func Wrap(kind, err error) error {
	if _, ours := err.(*fieldError); ours || err == nil { //nolint:errorlint // a wrapped one keeps its wrapper's text
		return err
	}
	return &fieldError{kind: kind, cause: err}
}

// In puts a step in front of the path of an error just made by New or Wrap.
func In(step string, err error) error {
	if e, ours := err.(*fieldError); ours && step != "" { //nolint:errorlint // as in Wrap
		e.steps = append(e.steps, step)
	}
	return err
}

// At is In for an index or a map key.
func At[K any](index K, err error) error { return In(Index(index), err) }

// Index writes an index or a map key as a step of a path.
func Index[K any](index K) string { return fmt.Sprintf("[%v]", index) }

// Join writes steps as a Go selector, such as Players[2].Name.
func Join(steps ...string) string {
	var path strings.Builder
	for _, step := range steps {
		if path.Len() > 0 && step != "" && step[0] != '[' {
			path.WriteByte('.')
		}
		path.WriteString(step)
	}
	return path.String()
}
