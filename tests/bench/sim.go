package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/tests/bench/workload"
)

func simCommand(args []string) error {
	var w workload.Workload
	flags := flag.NewFlagSet("sim", flag.ExitOnError)
	link := flags.String("link", "broadband", strings.Join(netsim.Names(), ", ")+", base=40ms,jitter=10ms,loss=0.03,gap=6s,outage=120ms, a link file, or OUT|BACK")
	inputs := flags.String("inputs", "", "input files with commas between, one a peer; or keys (the default) or gamepad for generated input")
	delay := flags.Int("delay", -1, "input delay in frames; -1 is automatic")
	window := flags.Int("window", -1, "prediction window in frames; 0 is classic lockstep, -1 the default")
	seed := flags.Uint64("seed", 1, "the first seed")
	seeds := flags.Int("seeds", 1, "how many seeds to average")
	asJSON := flags.Bool("json", false, "print one line of JSON")
	flags.IntVar(&w.Peers, "peers", 2, "players, each on a peer of their own, up to 128")
	flags.BoolVar(&w.Dedicated, "dedicated", false, "make every player a guest of one more peer, a dedicated host")
	flags.BoolVar(&w.Kill, "kill", false, "stop a member halfway, and time its guests' return")
	flags.Func("bad", "put one guest on this `link`, and leave it out of the figures", func(spec string) error {
		bad, err := netsim.Parse(spec)
		w.BadLink = &bad
		return err
	})
	flags.IntVar(&w.Frames, "frames", 10800, "frames to measure")
	flags.Float64Var(&w.Drift, "drift", 0, "how fast peer 2's clock runs, such as 0.01; it then also starts 100 ms early")
	flags.IntVar(&w.Config.FrameRate, "rate", 60, "frames a second")
	flags.IntVar(&w.TickRate, "tick", 0, "calls of Update a second; 0 calls it at the engine's deadline")
	flags.IntVar(&w.StateBytes, "state", 64, "bytes of game state")
	flags.IntVar(&w.StepBudget, "budget", 0, "most steps an Update may run; 0 is the default")
	if err := parseFlags(flags, args); err != nil {
		return err
	}
	if *seeds < 1 {
		return fmt.Errorf("-seeds is %d: want 1 or more", *seeds)
	}
	if *delay != -1 {
		w.Config.Delay = lockstep.FixedDelay(*delay)
	}
	if *window != -1 {
		w.Config.Window, w.Config.Classic = *window, *window == 0
	}
	var err error
	if w.Link, err = netsim.Parse(*link); err != nil {
		return err
	}
	if w.Inputs, err = workload.LoadInputs(*inputs); err != nil {
		return err
	}

	result, err := w.Run(*seed, *seeds)
	if err != nil {
		return err
	}
	if *asJSON {
		if err := json.NewEncoder(os.Stdout).Encode(result); err != nil {
			return err
		}
	} else {
		fmt.Println(result)
	}
	return result.Disagreement
}

// parseFlags refuses stray words, after which package flag would ignore the remaining flags.
func parseFlags(flags *flag.FlagSet, args []string) error {
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("%q is not a flag: put quotes around a value that has spaces", flags.Arg(0))
	}
	return nil
}
