package netsim

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"
)

var named = map[string]Conditions{"lan": LAN, "broadband": Broadband, "wifi": WiFi, "far": Far, "awful": Awful}

// Names lists the named links, from best to worst.
func Names() []string { return []string{"lan", "broadband", "wifi", "far", "awful"} }

// Parse reads the description of a link, as given on a command line:
//
//	wifi                    one of Names
//	traces/train.txt        a file that ReadRecording accepts
//	base=40ms,jitter=10ms,loss=0.03,duplicate=1%,gap=6s,outage=120ms
//	far,loss=5%             a name or a file, with changes
//	awful|lan               one link out and another back
func Parse(spec string) (Conditions, error) {
	out, back, asymmetric := strings.Cut(spec, "|")
	c, err := parseDirection(out)
	if err == nil && asymmetric {
		c.Back = new(Conditions)
		*c.Back, err = parseDirection(back)
	}
	if err != nil {
		return Conditions{}, fmt.Errorf("link %q: %w", spec, err)
	}
	return c, nil
}

func parseDirection(spec string) (c Conditions, err error) {
	// Settings are taken from the end, because a path may hold commas.
	parts := strings.Split(strings.Trim(spec, ", \t\r\n"), ",")
	first := len(parts)
	for first > 0 && strings.Contains(parts[first-1], "=") && !strings.ContainsAny(parts[first-1], `/\`) {
		first--
	}
	if first > 0 {
		if c, err = lookUp(strings.TrimSpace(strings.Join(parts[:first], ","))); err != nil {
			return c, err
		}
	}
	for _, setting := range parts[first:] {
		key, value, _ := strings.Cut(strings.ToLower(strings.Join(strings.Fields(setting), "")), "=")
		if err := c.set(key, value); err != nil {
			return c, fmt.Errorf("%s: %w", key, err)
		}
	}
	if c.Outage > 0 && c.Gap < ms || c.Gap > 0 && c.Outage == 0 {
		return c, errors.New("outages need both a gap of 1ms or more and a length, as in gap=6s,outage=120ms")
	}
	return c, nil
}

func lookUp(nameOrPath string) (Conditions, error) {
	if c, ok := named[strings.ToLower(nameOrPath)]; ok {
		return c, nil
	}
	file, err := os.Open(nameOrPath)
	// A browser has no files at all.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errors.ErrUnsupported) {
		return Conditions{}, fmt.Errorf("no such link or file: use one of %s, settings such as base=40ms,loss=0.03, or a recording's path",
			strings.Join(Names(), ", "))
	}
	if err != nil {
		return Conditions{}, err
	}
	defer file.Close()
	recording, err := ReadRecording(file)
	return Conditions{Recording: recording}, err
}

func (c *Conditions) set(key, value string) (err error) {
	switch key {
	case "base":
		c.Base, err = parseDuration(value)
	case "jitter":
		c.Jitter, err = parseDuration(value)
	case "gap":
		c.Gap, err = parseDuration(value)
	case "outage":
		c.Outage, err = parseDuration(value)
	case "loss":
		c.Loss, err = parseShare(value)
	case "duplicate":
		c.Duplicate, err = parseShare(value)
	default:
		err = errors.New("no such setting: use base, jitter, loss, duplicate, gap or outage")
	}
	return err
}

// longest bounds every time read from text, which keeps sums of them far from overflow.
const longest = 1000 * time.Hour

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > longest {
		return 0, fmt.Errorf("%q is not a time from 0 to 1000h with its unit, such as 40ms", text)
	}
	return d, nil
}

func parseShare(text string) (float64, error) {
	number, percent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(number, 64)
	if percent {
		share /= 100
	}
	if err == nil && share >= 0 && share <= 1 {
		return share, nil
	}
	return 0, fmt.Errorf("%q is not a share from 0 to 1: write 3 in 100 as 0.03 or 3%%", text)
}
