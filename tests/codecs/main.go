// Codecs compares wire with msgp, vtprotobuf and benc in one run, and prints Markdown tables.
//
//	go run . [-only NAME] [-passes N] [-states FILE.csv] [-chess FILE.fen]
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/instep-netcode/instep/tests/codecs/messages"
)

//go:generate ./generate.sh

func main() {
	only := flag.String("only", "", "time only the messages whose names contain this, or State for copies and hashes")
	passes := flag.Int("passes", 200, "keep the best of this many passes of a millisecond")
	states := flag.String("states", "", "measure deltas on this CSV `file` of frame,disc,team,x,y,vx,vy")
	boards := flag.String("chess", "", "measure the chess example on this `file` of FEN lines")
	flag.Parse()
	log.SetFlags(0)
	for _, types := range [][]reflect.Type{messages.Workload, messages.Others, messages.Programs} {
		types = slices.DeleteFunc(slices.Clone(types), func(t reflect.Type) bool { return !strings.Contains(t.Name(), *only) })
		if len(types) > 0 {
			must(compare(types, *passes))
		}
	}
	if strings.Contains("State", *only) {
		timeStates(*passes)
	}
	if *states != "" {
		must(measureDeltas(*states))
	}
	if *boards != "" {
		must(measureBoards(*boards))
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func compare(types []reflect.Type, passes int) error {
	var logTimes [len(codecNames)]float64
	var entered []int
	for _, t := range types {
		row := contests[t]()
		if entered == nil {
			entered = row.entered()
			printRow("Bytes; ns", entered, func(codec int) string { return codecNames[codec] })
			fmt.Println("|---|" + strings.Repeat("---|", len(entered)))
		}
		var runs []func(rounds int) error
		for _, codec := range entered {
			runs = append(runs, row[codec].run)
		}
		times, err := bestTimes(runs, samples, passes)
		if err != nil {
			return fmt.Errorf("%v: %w", t, err)
		}
		printRow(t.Name(), entered, func(codec int) string {
			best := times[slices.Index(entered, codec)]
			logTimes[codec] += math.Log(best) / float64(len(types))
			return fmt.Sprintf("%.0f; %.1f", row[codec].meanBytes(), best)
		})
	}
	for _, ours := range []int{generated, noSetUp} {
		printRow("Speed of "+codecNames[ours]+", as a multiple", entered, func(codec int) string {
			return fmt.Sprintf("%.2f", math.Exp(logTimes[codec]-logTimes[ours]))
		})
	}
	fmt.Println()
	return nil
}

func printRow(title string, codecs []int, cell func(codec int) string) {
	fmt.Printf("| %s |", title)
	for _, codec := range codecs {
		fmt.Printf(" %s |", cell(codec))
	}
	fmt.Println()
}

// bestTimes returns each run's nanoseconds for one round, doing a multiple of unit rounds at a
// time. The runs take turns in short passes, so that a busy machine treats them alike.
func bestTimes(runs []func(rounds int) error, unit, passes int) ([]float64, error) {
	best := slices.Repeat([]float64{math.Inf(1)}, len(runs))
	runtime.GC()
	for range passes + 1 {
		for i, run := range runs {
			rounds := (int(1e6/best[i])/unit + 1) * unit
			start := time.Now()
			if err := run(rounds); err != nil {
				return nil, err
			}
			best[i] = min(best[i], float64(time.Since(start))/float64(rounds))
		}
	}
	return best, nil
}
