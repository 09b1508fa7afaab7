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
	for _, types := range [][]reflect.Type{messages.Workload, messages.Others} {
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
	fmt.Printf("| Bytes; ns | %s |\n|---|%s\n", strings.Join(codecNames[:], " | "), strings.Repeat("---|", len(codecNames)))
	var logTimes [len(codecNames)]float64
	for _, t := range types {
		row := contests[t]()
		var runs []func(rounds int) error
		for _, e := range row {
			runs = append(runs, e.run)
		}
		times, err := bestTimes(runs, samples, passes)
		if err != nil {
			return fmt.Errorf("%v: %w", t, err)
		}
		fmt.Printf("| %s |", t.Name())
		for i, c := range row {
			fmt.Printf(" %.0f; %.1f |", c.meanBytes(), times[i])
			logTimes[i] += math.Log(times[i]) / float64(len(types))
		}
		fmt.Println()
	}
	for _, ours := range []int{generated, noSetUp} {
		fmt.Printf("| Speed of %s, as a multiple |", codecNames[ours])
		for _, theirs := range logTimes {
			fmt.Printf(" %.2f |", math.Exp(theirs-logTimes[ours]))
		}
		fmt.Println()
	}
	fmt.Println()
	return nil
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
