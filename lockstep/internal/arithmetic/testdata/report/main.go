// Report prints this build's arithmetic, for tests/portable/run to compare across machines.
package main

import "github.com/instep-netcode/instep/lockstep/internal/arithmetic"

func main() { println("exact:", arithmetic.Exact(), "probe:", arithmetic.Probe()) }
