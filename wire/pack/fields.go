package pack

import (
	"math"
	"slices"
)

// These let generated code set a field without naming its type, which it may be unable to.

type integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// SetInt sets *p to the low bits of v, and reports whether they are all of it.
func SetInt[T integer](p *T, v uint64) bool {
	*p = T(v)
	return uint64(*p) == v
}

// SetFloat sets *p to v.
func SetFloat[T, F ~float32 | ~float64](p *T, v F) { *p = T(v) }

// SetString sets *p to v.
func SetString[T ~string](p *T, v string) { *p = T(v) }

// SetEnum sets *p to the value at an index.
func SetEnum[T any](p *T, index uint64, values ...T) { *p = values[index] }

// Index returns where v is among values, or the largest uint64 if it is not.
func Index[T comparable](v T, values ...T) uint64 { return uint64(slices.Index(values, v)) }

// Steps returns v/step, or the largest uint64 if that leaves a remainder.
func Steps(v, step uint64) uint64 {
	if v%step != 0 {
		return math.MaxUint64
	}
	return v / step
}
