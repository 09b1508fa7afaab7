package workload

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"sort"
	"strconv"
	"strings"
	"unicode"
)

// Inputs are what the players press. The zero value is generated key presses.
type Inputs struct {
	gamepad bool
	scripts []script // generated from the seed if empty
}

// A script lists one player's changes of input, and loops.
type script struct {
	changes []change
	frames  int
}

type change struct {
	frame  int
	fields fields
}

// fields holds a gamepad's seven numbers, or five keys as the bits of the first.
type fields [7]int

var (
	keyRanges = [][2]int{{0, 31}}
	padRanges = [][2]int{{0, 8191}, {-128, 127}, {-128, 127}, {-128, 127}, {-128, 127}, {0, 140}, {0, 140}}
)

// LoadInputs reads files whose paths are separated by commas. The words "keys"
// (or nothing) and "gamepad" stand for generated input.
func LoadInputs(paths string) (Inputs, error) {
	switch strings.ToLower(strings.TrimSpace(paths)) {
	case "", "keys":
		return Inputs{}, nil
	case "gamepad":
		return Inputs{gamepad: true}, nil
	}
	var in Inputs
	for path := range strings.SplitSeq(strings.Trim(paths, ", "), ",") {
		file, err := os.Open(strings.TrimSpace(path))
		if err != nil {
			return in, err
		}
		s, gamepad, err := readScript(file)
		file.Close()
		if err == nil && len(in.scripts) > 0 && gamepad != in.gamepad {
			err = errors.New("keys and gamepads cannot share a match: give files with the same number of fields")
		}
		if err != nil {
			return in, fmt.Errorf("%s: %w", path, err)
		}
		in.scripts, in.gamepad = append(in.scripts, s), gamepad
	}
	return in, nil
}

// readScript reads lines of "frame value...". A comment "# frames N" gives the length of the loop.
func readScript(r io.Reader) (s script, gamepad bool, err error) {
	var ranges [][2]int
	lines := bufio.NewScanner(r)
	for number := 1; lines.Scan(); number++ {
		line, comment, _ := strings.Cut(lines.Text(), "#")
		var length int
		if _, err := fmt.Sscanf(strings.ToLower(strings.TrimSpace(comment)), "frames %d", &length); err == nil {
			s.frames = max(s.frames, length)
		}
		words := strings.FieldsFunc(line, func(r rune) bool {
			return unicode.IsSpace(r) || strings.ContainsRune(",;\"\ufeff", r)
		})
		if len(words) == 0 || ranges == nil && unicode.IsLetter([]rune(words[0])[0]) {
			continue
		}
		if ranges == nil {
			if ranges, gamepad = keyRanges, len(words) > 2; gamepad {
				ranges = padRanges
			}
		}
		if err := s.add(words, ranges); err != nil {
			return s, false, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if lines.Err() == nil && ranges == nil {
		return s, false, errors.New("no inputs: want lines of a frame and 1 value (keys) or 7 (gamepad)")
	}
	return s, gamepad, lines.Err()
}

func (s *script) add(words []string, ranges [][2]int) error {
	if len(words) != 1+len(ranges) {
		return fmt.Errorf("%d numbers: want a frame and 1 value (keys) or 7 (gamepad), the same on every line", len(words))
	}
	earliest := 0
	if len(s.changes) > 0 {
		earliest = s.changes[len(s.changes)-1].frame
	}
	frame, err := parseWithin(words[0], earliest, 1<<30)
	if err != nil {
		return fmt.Errorf("frames must come in order: %w", err)
	}
	c := change{frame: frame}
	for i, limits := range ranges {
		if c.fields[i], err = parseWithin(words[1+i], limits[0], limits[1]); err != nil {
			return err
		}
	}
	s.changes, s.frames = append(s.changes, c), max(s.frames, frame+1)
	return nil
}

func parseWithin(word string, least, most int) (int, error) {
	n, err := strconv.Atoi(word)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("%.20q is not a whole number from %d to %d", word, least, most)
	}
	return n, nil
}

func (s *script) at(frame int) fields {
	frame %= s.frames
	next := sort.Search(len(s.changes), func(i int) bool { return s.changes[i].frame > frame })
	if next == 0 {
		return fields{}
	}
	return s.changes[next-1].fields
}

// player returns one peer's input by frame. Peers that must share a file play different parts of it.
func (in Inputs) player(peer int, seed uint64) func(frame int) fields {
	if len(in.scripts) == 0 {
		s := generate(rand.New(rand.NewPCG(seed, uint64(peer))), in.gamepad)
		return s.at
	}
	s, shift := &in.scripts[peer%len(in.scripts)], peer/len(in.scripts)*1009
	return func(frame int) fields { return s.at(frame + shift) }
}

// Keys returns one peer's five keys by frame, as bits.
func (in Inputs) Keys(peer int, seed uint64) (func(frame int) uint8, error) {
	if in.gamepad {
		return nil, errors.New("these are gamepad inputs: give files of keys, with one value a line")
	}
	at := in.player(peer, seed)
	return func(frame int) uint8 { return uint8(at(frame)[0]) }, nil
}

// generate imitates a person at 60 frames a second: a key changes 4.5 times a
// second, and on a gamepad an axis also moves a little on two frames of three.
func generate(rng *rand.Rand, gamepad bool) script {
	s := script{frames: 20_000}
	var held fields
	for frame := range s.frames {
		before := held
		if rng.IntN(600) < 45 {
			held[0] ^= 1 << rng.IntN(5)
		}
		if gamepad && rng.IntN(3) > 0 {
			axis := 1 + rng.IntN(6)
			held[axis] = min(max(held[axis]+rng.IntN(13)-6, padRanges[axis][0]), padRanges[axis][1])
		}
		if held != before {
			s.changes = append(s.changes, change{frame, held})
		}
	}
	return s
}
