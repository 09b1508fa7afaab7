package netsim_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const ms = time.Millisecond

// delays sends a packet every spacing and returns each one's first delay, or -1.
func delays(c netsim.Conditions, seed uint64, packets int, spacing time.Duration) []time.Duration {
	link := netsim.NewLink(c, seed)
	result := make([]time.Duration, packets)
	for i := range result {
		now := time.Duration(i) * spacing
		result[i] = -1
		if arrivals := link.Send(now); len(arrivals) > 0 {
			result[i] = arrivals[0] - now
		}
	}
	return result
}

func TestNamedLinksKeepTheirFigures(t *testing.T) {
	for _, name := range netsim.Names() {
		c, err := netsim.Parse(name)
		require.NoError(t, err)
		const packets = 500_000
		var delivered, total time.Duration
		least, most := time.Hour, time.Duration(0)
		for _, d := range delays(c, 1, packets, 20*ms) {
			if d >= 0 {
				delivered, total, least, most = delivered+1, total+d, min(least, d), max(most, d)
			}
		}
		up := 1.0
		if c.Gap > 0 {
			up = math.Exp(-float64(c.Outage) / float64(c.Gap))
		}
		assert.InDelta(t, up*(1-c.Loss), float64(delivered)/packets, 0.003, name)
		assert.InEpsilon(t, c.Base+c.Jitter/2, total/delivered, 0.002, name)
		assert.GreaterOrEqual(t, least, c.Base, name)
		assert.LessOrEqual(t, most, c.Base+c.Jitter, name)
	}
}

func TestTheSeedDecidesEverything(t *testing.T) {
	assert.Equal(t, delays(netsim.Awful, 7, 1000, ms), delays(netsim.Awful, 7, 1000, ms))
	assert.NotEqual(t, delays(netsim.Awful, 7, 1000, ms), delays(netsim.Awful, 8, 1000, ms))
}

func TestOutagesDoNotDependOnTraffic(t *testing.T) {
	c := netsim.Conditions{Gap: time.Second, Outage: 200 * ms}
	busy, quiet := delays(c, 3, 10_000, 10*ms), delays(c, 3, 1000, 100*ms)
	require.Contains(t, quiet, time.Duration(-1))
	for i, d := range quiet {
		require.Equal(t, busy[10*i], d)
	}
}

func TestDuplicates(t *testing.T) {
	link, copies := netsim.NewLink(netsim.Conditions{Duplicate: 0.25}, 1), 0
	assert.Zero(t, testing.AllocsPerRun(9999, func() { copies += len(link.Send(0)) }))
	assert.InDelta(t, 12_500, copies, 150)
}

func TestParse(t *testing.T) {
	custom := netsim.Conditions{Base: 40 * ms, Jitter: 10 * ms, Loss: 0.03, Gap: 6 * time.Second, Outage: 120 * ms}
	for spec, want := range map[string]netsim.Conditions{
		" WiFi\r\n": netsim.WiFi,
		"base=40ms,jitter=10ms,loss=0.03,gap=6s,outage=120ms":        custom,
		"Base = 40 ms, jitter=10MS, loss=3 %, gap=6s, outage=0.12s,": custom,
		"rate=256kbit,queue=1s":                                      {Rate: 256_000, Queue: time.Second},
		"lan,rate=1.5 Mbit/s":                                        {Base: ms, Rate: 1_500_000},
		"base=40 ms loss=3%":                                         {Base: 40 * ms, Loss: 0.03},
		"“base=40\u00a0ms；loss＝３％”":                                  {Base: 40 * ms, Loss: 0.03},
		"'lan loss=3%;'":                                             {Base: ms, Loss: 0.03},
		"lan, duplicate=0.5":                                         {Base: ms, Duplicate: 0.5},
		"base=5ms | far":                                             {Base: 5 * ms, Back: &netsim.Far},
	} {
		got, err := netsim.Parse(spec)
		require.NoError(t, err, spec)
		assert.Equal(t, want, got, spec)
		assert.Equal(t, want, got.Reverse().Reverse(), spec)
	}
}

func TestParseNamesTheCause(t *testing.T) {
	for spec, cause := range map[string]string{
		"":                    "no such link",
		"wfii":                "broadband",
		"lan|":                "no such link",
		"base=40":             "unit",
		"base=-4ms":           "from 0",
		"loss=3":              "3%",
		"loss=nan":            "share",
		"lag=4ms":             "no such setting",
		"rate=256":            "kbit",
		"rate=32kB":           "kbit",
		"rate=0kbit":          "from 1bit",
		"queue=1s":            "needs a rate",
		"rate=1mbit,queue=0s": "some length",
		"loss=0,03":           "0.03",
		"base=4ms,wifi":       "base",
		"gap=5s":              "both",
		"outage=5s":           "both",
	} {
		_, err := netsim.Parse(spec)
		assert.ErrorContains(t, err, cause, spec)
	}
}

func TestRecordingIsLookedUpByTimeAndLoops(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "Train, day=2")
	require.NoError(t, os.Mkdir(dir, 0o700))
	path := filepath.Join(dir, "link.txt")
	require.NoError(t, os.WriteFile(path, []byte("0 10\n10 -1\n40 20.5\n60 10\n"), 0o600))
	c, err := netsim.Parse(path + ",base=1ms")
	require.NoError(t, err)
	counts := map[time.Duration]int{}
	for _, d := range delays(c, 1, 800, ms) {
		counts[d]++
	}
	assert.Equal(t, map[time.Duration]int{11 * ms: 300, -1: 300, 21500 * time.Microsecond: 200}, counts)
}

func TestRecordingsAsPeopleSaveThem(t *testing.T) {
	want, err := netsim.ReadRecording(strings.NewReader("0 10\n15 -1\n30 20.5\n"))
	require.NoError(t, err)
	for _, text := range []string{
		"\ufeff0 10\r\n15 -1\r\n30 20.5",
		"# train\n\n  0\t10 # first\n15   -1\n\n30 20.50\n\n",
		"Train\nsent,delay\n\"0\",\"10\"\n,\n15, -1.0\n30,20.5\n",
		"1000;10\n1030;20.5\n1015;-1\n",
		"# train\r0 10\r15 -1\r30 20.5\r",
		"delay_ms,sent_ms\n10,0\n-1,15\n20.5,30\n",
		"# Latency Time\n10 0\n-1 15\n20.5 30\n",
		"Time (s) Delay (ms)\n0 10\n0.015 -1\n0.03 20.5\n",
		"sendTimeUs|delaySeconds\n0|0.01\n15000|-1\n30000|0.0205\n",
		"Send time [s];One-way delay [ms]\n0,000;10\n0,015;\u22121\n0,030;20,5\n",
		"sent,delay\n0,10\n15,-1\n30,\"20,5\"\n",
		",seq,time_ms,rtt_ms,\n,1,0,20,\n,2,15,-1,\n,3,30,41,\n",
		"2024 train ride\nsent\tdelay\n0\t10\n15\t-1\n30\t20.5\n",
	} {
		got, err := netsim.ReadRecording(strings.NewReader(text))
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, cause := range map[string]string{
		"# nothing":               "no probes",
		"0;10\n1,000;20\n":        "thousands",
		"0;10,5\n1.000;20\n":      "thousands",
		"delay,x\n10,0\n":         "heading",
		"time_min,delay\n1,10\n":  "unit",
		"0,10,3\n":                "heading",
		"\xff\xfe0\x00 \x001\x00": "UTF-8",
		"0 10\nlost 4\n":          "line 2",
		"0 -2\n":                  "line 1",
		"0 NaN\n":                 "line 1",
		"7\n":                     "line 1",
	} {
		_, err := netsim.ReadRecording(strings.NewReader(text))
		assert.ErrorContains(t, err, cause, text)
	}
}

func FuzzReadRecording(f *testing.F) {
	f.Add("time delay\n0 10\n15 -1\n30 20.5\n")
	f.Fuzz(func(t *testing.T, text string) {
		if recording, err := netsim.ReadRecording(strings.NewReader(text)); err == nil {
			for _, d := range delays(netsim.Conditions{Recording: recording}, 1, 20, 7*ms) {
				require.GreaterOrEqual(t, d, time.Duration(-1))
			}
		}
	})
}

func TestClock(t *testing.T) {
	assert.Equal(t, 106*time.Second, netsim.Clock{Offset: 5 * time.Second, Drift: 0.01}.Read(100*time.Second))
	for _, drift := range []float64{0, 0.01, -0.03, 1e-6} {
		clock := netsim.Clock{Offset: time.Hour, Drift: drift}
		for reading := time.Hour; reading < 100*time.Hour; reading += 7*time.Minute + 1 {
			now := clock.When(reading)
			require.GreaterOrEqual(t, clock.Read(now), reading)
			require.Less(t, clock.Read(now-1), reading)
		}
	}
}
