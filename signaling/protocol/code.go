package protocol

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// Of each set of look-alikes (0 O Q, 1 I L, 2 Z, 5 S, 6 G, 8 B, U V) the
	// alphabet has one at most. There are 25^7 codes: six billion.
	codeAlphabet = "23456789ACDEFHJKMNPRTUWXY"
	codeLength   = 7
)

// FreshCode returns a random room code.
func FreshCode() string { return CodeOf(rand.Text()) }

// CodeOf returns the room code that a secret text stands for. It looks like a fresh one.
func CodeOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	number := binary.BigEndian.Uint64(sum[:])
	code := make([]byte, codeLength)
	for i := range code {
		code[i] = codeAlphabet[number%uint64(len(codeAlphabet))]
		number /= uint64(len(codeAlphabet))
	}
	return string(code)
}

// LooksFresh reports whether word could be from [FreshCode], and is unlikely
// to be an ordinary word: it is in capitals, or it has a digit.
func LooksFresh(word string) bool {
	capitals := strings.ToUpper(word)
	return len(word) == codeLength && strings.Trim(capitals, codeAlphabet) == "" &&
		(word == capitals || strings.ContainsFunc(word, unicode.IsDigit))
}

// PlainText undoes what keyboards and chat programs do to ASCII text: it
// narrows full-width forms, makes all spaces and dashes plain, and drops
// invisible marks.
func PlainText(typed string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r >= '！' && r <= '～':
			return r - '！' + '!'
		case unicode.Is(unicode.White_Space, r):
			return ' '
		case unicode.Is(unicode.Dash, r), r == 'ー', r == 'ｰ': // a Japanese keyboard's dash key gives the last two
			return '-'
		case unicode.Is(unicode.Cf, r):
			return -1
		}
		return r
	}, typed)
}

// CleanCode returns a room code as the server knows it: in capitals, without
// the spaces, dashes, quotes and invisible marks that come with pasting.
func CleanCode(typed string) (string, error) {
	var code []byte
	for _, r := range PlainText(typed) {
		switch {
		case r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)):
			code = append(code, byte(unicode.ToUpper(r)))
		case !unicode.Is(unicode.Quotation_Mark, r) && !strings.ContainsRune(" -_.,`", r):
			return "", ErrBadURL.Because("a room code has only the letters A to Z and digits, not %q; check the code or link", r)
		}
		if len(code) > MaxCode {
			return "", ErrBadURL.Because("a room code has at most %d characters; check the code or link", MaxCode)
		}
	}
	return string(code), nil
}
