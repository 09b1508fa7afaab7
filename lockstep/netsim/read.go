package netsim

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxRecording bounds a recording's text. A day of probes every 10 ms is half of it.
const maxRecording = 256 << 20

// ReadRecording reads one probe a line: when it was sent and its one-way delay,
// both in milliseconds, with a delay of -1 for a lost one. Spaces, tabs, commas,
// semicolons or bars separate the columns. Blank lines, # comments and titles
// above the first probe are skipped.
//
// A heading such as "delay_ms,time_s" may give the columns another order and
// other units, or pick two out of many. A column of round trips, named "rtt",
// is halved.
func ReadRecording(r io.Reader) (*Recording, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxRecording+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the recording: %w", err)
	case len(text) > maxRecording:
		return nil, fmt.Errorf("the recording is over the limit of %d MiB", maxRecording>>20)
	case bytes.IndexByte(text, 0) >= 0:
		return nil, errors.New("the recording is not UTF-8 text: save it as that")
	}
	columns, rows, err := readTable(plainText.Replace(string(text)))
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errors.New(`the recording has no probes: want lines such as "120 24.5", a send time and a delay in milliseconds`)
	}
	decimalCommas := slices.ContainsFunc(rows, columns.hasDecimalComma)
	probes := make([]probe, len(rows))
	for i, row := range rows {
		probes[i], err = columns.probe(row.cells, decimalCommas)
		if err != nil {
			return nil, fmt.Errorf("line %d is %.40q: %w", row.number, row.text, err)
		}
	}
	return newRecording(probes), nil
}

var plainText = strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n", "\u2212", "-")

// A row is a line that should hold a probe.
type row struct {
	number int
	text   string
	cells  []string
}

// readTable finds the heading, if there is one, and the rows below it.
func readTable(text string) (layout, []row, error) {
	columns := plainLayout
	var rows []row
	for i, line := range strings.Split(text, "\n") {
		content, comment, _ := strings.Cut(line, "#")
		cells := splitCells(content)
		switch {
		case len(rows) > 0 && len(cells) == 0:
		case len(rows) > 0 || columns.startsProbes(cells):
			rows = append(rows, row{i + 1, line, cells})
		case len(cells) == 0:
			// Plotting tools put the heading in a comment. Other comments are prose.
			if heading, err := readHeading(splitCells(comment)); err == nil && heading.named && heading.count == 2 {
				columns = heading
			}
		default:
			heading, err := readHeading(cells)
			if err != nil {
				return columns, nil, fmt.Errorf("line %d is %.40q: %w", i+1, line, err)
			}
			if heading != plainLayout {
				columns = heading
			}
		}
	}
	return columns, rows, nil
}

// spacedCell keeps a unit in brackets with the name before it.
var spacedCell = regexp.MustCompile(`[^\s\pZ"]+( *[(\[].*?[)\]])?`)

// splitCells returns a line's cells, without any empty ones at its ends. A comma
// is the separator only if there is no other, since it may be a decimal mark.
func splitCells(line string) []string {
	for _, separator := range ";|\t," {
		if !strings.ContainsRune(line, separator) {
			continue
		}
		r := csv.NewReader(strings.NewReader(strings.Trim(line, " \t"+string(separator))))
		r.Comma = separator
		r.LazyQuotes = true
		r.TrimLeadingSpace = true
		cells, err := r.Read()
		if err != nil || len(cells) > 1 {
			return cells
		}
		line = cells[0]
	}
	return spacedCell.FindAllString(line, -1)
}

func (l layout) startsProbes(cells []string) bool {
	if l.named && len(cells) == l.count {
		cells = []string{cells[l.sent.index], cells[l.delay.index]}
	}
	isNumber := func(cell string) bool {
		_, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(cell), ",", "."), 64)
		return err == nil
	}
	// A title may start with a number, but has more words than a row has cells.
	return len(cells) > 0 && isNumber(cells[0]) && (len(cells) <= 2 || isNumber(cells[1]))
}

// thousands matches a number whose comma may separate either thousands or decimals.
var thousands = regexp.MustCompile(`^\s*[1-9]\d{0,2}(,\d{3})+(\.\d*)?\s*$`)

func (l layout) hasDecimalComma(r row) bool {
	isDecimal := func(c column) bool {
		return strings.Contains(r.cells[c.index], ",") && !thousands.MatchString(r.cells[c.index])
	}
	return len(r.cells) == l.count && (isDecimal(l.sent) || isDecimal(l.delay))
}

var errNoProbe = errors.New(`want a send time and a delay, such as "120 24.5" (or "120 -1" if lost); ` +
	`other columns need a heading such as "seq,time_ms,delay_ms"`)

func (l layout) probe(cells []string, decimalCommas bool) (probe, error) {
	if len(cells) != l.count {
		return probe{}, errNoProbe
	}
	const latest = 4e9 * time.Second // leaves room for Unix time
	sent, err := l.sent.read(cells, decimalCommas, latest)
	if err != nil {
		return probe{}, err
	}
	if sent == lost {
		return probe{}, errNoProbe
	}
	delay, err := l.delay.read(cells, decimalCommas, longest)
	return probe{sent, delay}, err
}

func (c column) read(cells []string, decimalCommas bool, limit time.Duration) (time.Duration, error) {
	cell := strings.TrimSpace(cells[c.index])
	otherMark := ","
	if decimalCommas {
		otherMark = "."
	}
	if strings.Contains(cell, otherMark) {
		return 0, fmt.Errorf("%q may have a separator of thousands: write numbers without one, and with one kind of decimal mark", cell)
	}
	number, err := strconv.ParseFloat(strings.ReplaceAll(cell, ",", "."), 64)
	nanoseconds := math.Round(number * c.unit)
	switch {
	case number == -1:
		return lost, nil
	case err == nil && nanoseconds >= 0 && nanoseconds <= float64(limit):
		return time.Duration(nanoseconds), nil
	}
	return 0, errNoProbe
}
