// Command bench measures Instep and puts it under stress. Each subcommand
// lists its flags when given -h.
package main

import (
	"fmt"
	"os"
)

const usage = `usage: bench COMMAND [flags]

  sim     traffic, stalls and rollbacks of a match on a simulated link
  chaos   seeded matches under random faults, checked for safety and recovery
  webrtc  bytes, set-up time and recovery on the real WebRTC stack
  join    time from Join to the first frame, for small and large states
  signal  memory and CPU of the signaling server
`

var commands = map[string]func(args []string) error{
	"sim":    simCommand,
	"chaos":  chaosCommand,
	"signal": signalCommand,
	"webrtc": webrtcCommand,
	"join":   joinCommand,
}

func main() {
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		fmt.Fprint(os.Stderr, usage)
		os.Exit(2)
	}
	if err := commands[os.Args[1]](os.Args[2:]); err != nil {
		fmt.Fprintf(os.Stderr, "bench %s: %v\n", os.Args[1], err)
		os.Exit(1)
	}
}
