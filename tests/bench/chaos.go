package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/instep-netcode/instep/tests/chaos"
)

func chaosCommand(args []string) error {
	flags := flag.NewFlagSet("chaos", flag.ExitOnError)
	seeds := flags.Int("seeds", 1000, "how many seeds to run")
	from := flags.Uint64("from", 1, "the first seed")
	workers := flags.Int("parallel", runtime.GOMAXPROCS(0), "seeds to run at a time")
	show := flags.Int("show", 20, "most violations to print")
	verbose := flags.Bool("v", false, "trace the first seed, and run no other")
	if err := parseFlags(flags, args); err != nil {
		return err
	}
	if *seeds < 1 || *workers < 1 {
		return fmt.Errorf("-seeds is %d and -parallel %d: want 1 or more", *seeds, *workers)
	}
	if *verbose {
		if _, violation := chaos.Run(*from, os.Stdout); violation != nil {
			return violation
		}
		return nil
	}

	// Seeds leave almost nothing alive, so the default would collect garbage all the time.
	debug.SetGCPercent(1000)
	start := time.Now()
	tally, violations := chaos.Sweep(*from, *seeds, *workers)
	for i, v := range violations {
		tally["VIOLATION: "+string(v.Kind)]++
		if i < *show {
			fmt.Println(v)
		}
	}
	fmt.Printf("%v%d seeds from %d in %v: %d violations\n", tally, *seeds, *from, time.Since(start).Round(time.Millisecond), len(violations))
	if len(violations) > 0 {
		return fmt.Errorf("replay one with: bench chaos -from %d -v", violations[0].Seed)
	}
	return nil
}
