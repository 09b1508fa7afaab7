package protocol

import (
	"strings"
	"unicode"
)

// OneLine makes text from another peer safe to show and log, by turning control characters into spaces.
func OneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
}

// Shorten cuts text to what a message can carry.
func Shorten(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), MaxText)], "")
}
