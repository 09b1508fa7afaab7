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
	only := flag.String("only", "", "time only the messages whose names contain this")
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
		times, err := bestTimes(row, passes)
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

// bestTimes returns each codec's nanoseconds for one encode and one decode. The codecs take
// turns in short passes, so that a busy machine treats them alike.
func bestTimes(row contest, passes int) (best [len(codecNames)]float64, err error) {
	for i := range best {
		best[i] = 1e5
	}
	for pass := range passes + 1 {
		for i, c := range row {
			rounds := (int(1e6/best[i])/samples + 1) * samples
			start := time.Now()
			if _, err := c.run(rounds); err != nil {
				return best, fmt.Errorf("%s: %w", codecNames[i], err)
			}
			if each := float64(time.Since(start)) / float64(rounds); pass == 0 || each < best[i] {
				best[i] = each
			}
		}
	}
	runtime.GC()
	return best, nil
}
