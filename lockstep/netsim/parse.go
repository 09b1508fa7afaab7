package netsim

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

var named = map[string]Conditions{"lan": LAN, "broadband": Broadband, "wifi": WiFi, "far": Far, "awful": Awful}

// Names lists the named links, from best to worst.
func Names() []string { return []string{"lan", "broadband", "wifi", "far", "awful"} }

// Parse reads the description of a link, as given on a command line:
//
//	wifi                    one of Names
//	traces/train.txt        a file that ReadRecording accepts
//	base=40ms,jitter=10ms,loss=0.03,duplicate=1%,gap=6s,outage=120ms
//	rate=256kbit,queue=1s   a bottleneck, in bit, kbit, mbit or gbit a second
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

var (
	// A path may hold spaces and equals signs, so only a known setting may follow a space.
	settingStart = regexp.MustCompile(`(?i)(^|[,，])[\s\pZ]*\pL+[\s\pZ]*[=＝]|` +
		`[;；\s\pZ](base|jitter|loss|duplicate|rate|queue|gap|outage)[\s\pZ]*[=＝]`)
	pathSeparator = regexp.MustCompile(`\\|/([^sS]|[sS][\w./])`) // but not that of kbit/s
	settingName   = regexp.MustCompile(`(\pL+) *=`)
)

// cutSettings splits a description into its name or path, and its settings.
func cutSettings(spec string) (nameOrPath, settings string) {
	for _, start := range settingStart.FindAllStringIndex(spec, -1) {
		if rest := spec[start[0]:]; !pathSeparator.MatchString(rest) {
			return spec[:start[0]], strings.Map(plain, rest)
		}
	}
	return spec, ""
}

// plain gives the lower-case ASCII for what other keyboards and word processors type.
func plain(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case r >= '！' && r <= '～':
		r += '!' - '！'
	}
	return unicode.ToLower(r)
}

func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool {
		return strings.ContainsRune(` ,;'"‘’“”`, plain(r))
	})
}

func parseDirection(spec string) (c Conditions, err error) {
	nameOrPath, settings := cutSettings(trim(spec))
	if nameOrPath != "" || settings == "" {
		c, err = lookUp(trim(nameOrPath))
		if err != nil {
			return c, err
		}
	}
	values := settingName.Split(settings, -1)[1:]
	for i, name := range settingName.FindAllStringSubmatch(settings, -1) {
		if err := c.set(name[1], strings.ReplaceAll(trim(values[i]), " ", "")); err != nil {
			return c, fmt.Errorf("%s: %w", name[1], err)
		}
	}
	if c.Outage > 0 && c.Gap < ms || c.Gap > 0 && c.Outage == 0 {
		return c, errors.New("outages need both a gap of 1ms or more and a length, as in gap=6s,outage=120ms")
	}
	if c.Queue > 0 && c.Rate == 0 {
		return c, errors.New("a queue needs a rate, as in rate=256kbit,queue=1s")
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
	case "rate":
		c.Rate, err = parseRate(value)
	case "queue":
		c.Queue, err = parseDuration(value)
		if err == nil && c.Queue == 0 {
			err = errors.New("a queue needs some length, such as 1ms")
		}
	case "loss":
		c.Loss, err = parseShare(value)
	case "duplicate":
		c.Duplicate, err = parseShare(value)
	default:
		err = errors.New("no such setting: use base, jitter, loss, duplicate, rate, queue, gap or outage")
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

// bitsIn gives the units of a rate. There is no kb/s or kbps, since people and
// tools disagree on whether those count bits or bytes.
var bitsIn = map[string]float64{"bit": 1, "kbit": 1e3, "mbit": 1e6, "gbit": 1e9}

func parseRate(text string) (int, error) {
	rate := strings.TrimSuffix(text, "/s")
	number := strings.TrimRightFunc(rate, unicode.IsLetter)
	count, err := strconv.ParseFloat(number, 64)
	bits := math.Round(count * bitsIn[rate[len(number):]])
	if err == nil && bits >= 1 && bits <= 2e9 {
		return int(bits), nil
	}
	return 0, fmt.Errorf("%q is not a rate from 1bit to 2gbit a second in bit, kbit, mbit or gbit, such as 256kbit", text)
}
