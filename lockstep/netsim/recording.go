package netsim

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A Recording holds the delays and losses that probes met on a real link. A
// packet shares the fate of the last probe sent before it, and the recording
// loops. Any number of links may use one at once.
type Recording struct {
	probes []probe // by time, the first at 0
	length time.Duration
}

type probe struct{ sent, delay time.Duration }

const lost = -ms

// ReadRecording reads one probe a line: when it was sent and its one-way delay,
// both in milliseconds, with a delay of -1 for a lost one. Spaces, tabs, a comma
// or a semicolon separate the two. Blank lines, # comments and headings above
// the first probe are skipped.
func ReadRecording(r io.Reader) (*Recording, error) {
	var probes []probe
	lines := bufio.NewScanner(r)
	for number := 1; lines.Scan(); number++ {
		line, _, _ := strings.Cut(lines.Text(), "#")
		fields := strings.FieldsFunc(line, func(r rune) bool {
			return unicode.IsSpace(r) || strings.ContainsRune(",;\"\ufeff", r)
		})
		if len(fields) == 0 || len(probes) == 0 && unicode.IsLetter([]rune(fields[0])[0]) {
			continue
		}
		p, ok := parseProbe(fields)
		if !ok {
			return nil, fmt.Errorf(`line %d is %.40q: want a send time and a delay in milliseconds, such as "120 24.5" (or "120 -1" if lost), as UTF-8 text`, number, line)
		}
		probes = append(probes, p)
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("reading the recording's lines: %w", err)
	}
	if len(probes) == 0 {
		return nil, errors.New(`the recording has no probes: want lines such as "120 24.5", a send time and a delay in milliseconds`)
	}
	return newRecording(probes), nil
}

func parseProbe(fields []string) (p probe, ok bool) {
	if len(fields) != 2 {
		return p, false
	}
	sent, err1 := strconv.ParseFloat(fields[0], 64)
	delay, err2 := strconv.ParseFloat(fields[1], 64)
	const latest = 4e12 // leaves room for Unix time
	ok = err1 == nil && err2 == nil && sent >= 0 && sent <= latest &&
		(delay == -1 || delay >= 0 && delay <= float64(longest/ms))
	return probe{time.Duration(sent * float64(ms)), time.Duration(delay * float64(ms))}, ok
}

func newRecording(probes []probe) *Recording {
	// Tools that log on arrival list probes out of order.
	slices.SortStableFunc(probes, func(a, b probe) int { return cmp.Compare(a.sent, b.sent) })
	first := probes[0].sent
	for i := range probes {
		probes[i].sent -= first
	}
	last := probes[len(probes)-1].sent
	spacing := last / time.Duration(max(1, len(probes)-1))
	return &Recording{probes, last + max(1, spacing)}
}

func (r *Recording) at(t time.Duration) (delay time.Duration, delivered bool) {
	t = max(t, 0) % r.length
	next := sort.Search(len(r.probes), func(i int) bool { return r.probes[i].sent > t })
	delay = r.probes[next-1].delay
	return delay, delay != lost
}
