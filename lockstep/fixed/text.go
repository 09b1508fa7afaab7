package fixed

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
)

// String returns the shortest decimal that is nearer to n than to any other Num.
func (n Num) String() string {
	text := strconv.FormatUint(magnitude(n)>>fractionBits, 10)
	if n < 0 {
		text = "-" + text
	}
	const one = uint64(One)
	fraction := magnitude(n) % one
	if fraction == 0 {
		return text
	}
	for power := uint64(10); ; power *= 10 {
		digits := (fraction*power + one/2) / one
		if (digits*one+power/2)/power == fraction {
			// Adding the power keeps the leading zeros.
			return text + "." + strconv.FormatUint(power+digits, 10)[1:]
		}
	}
}

// maxText is far longer than any decimal that people or programs write.
const maxText = 1000

// Parse returns the Num nearest to a decimal such as "270", "-0.1" or "1.5e3",
// taking halves away from zero. It reads back exactly what [Num.String] gives.
// Its errors match [strconv.ErrSyntax] or [strconv.ErrRange].
func Parse(text string) (Num, error) {
	text = strings.TrimSpace(text)
	// The float only screens out exponents that would make the exact fraction huge.
	rough, err := strconv.ParseFloat(text, 64)
	malformed := err != nil && !math.IsInf(rough, 0)
	switch {
	case malformed || len(text) > maxText || strings.Trim(text, "+-.eE0123456789") != "":
		return 0, fmt.Errorf("fixed: %.40q is not a decimal such as -1.5: %w", text, strconv.ErrSyntax)
	case math.Abs(rough) < 1e-9:
		return 0, nil
	case math.Abs(rough) < 1e15:
		exact, _ := new(big.Rat).SetString(text)
		exact.Mul(exact, big.NewRat(int64(One), 1))
		steps, err := strconv.ParseInt(exact.FloatString(0), 10, 64)
		if err == nil {
			return Num(steps), nil
		}
	}
	return 0, fmt.Errorf("fixed: %.40s is beyond ±1.4e14: %w", text, strconv.ErrRange)
}

// MarshalText gives [Num.String], for configuration files, flags and map keys.
func (n Num) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

// UnmarshalText reads a decimal, as [Parse] does. An error leaves n as it was.
func (n *Num) UnmarshalText(text []byte) error {
	parsed, err := Parse(string(text))
	if err == nil {
		*n = parsed
	}
	return err
}

// MarshalJSON gives n as a JSON number.
func (n Num) MarshalJSON() ([]byte, error) { return n.MarshalText() }

// UnmarshalJSON reads a JSON number, or one in a string. Null changes nothing.
func (n *Num) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	return n.UnmarshalText(bytes.Trim(text, `"`))
}

// Scan lets package fmt read what it prints: a decimal, or with %d a count of steps.
func (n *Num) Scan(state fmt.ScanState, verb rune) error {
	if verb == 'd' {
		_, err := fmt.Fscanf(state, "%d", (*int64)(n))
		return err
	}
	token, err := state.Token(true, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("+-.", r)
	})
	if err != nil {
		return err
	}
	return n.UnmarshalText(token)
}
