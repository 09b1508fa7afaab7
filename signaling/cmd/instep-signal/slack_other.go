//go:build !linux && !js

package main

// relaxTimers has something to do only on Linux.
func relaxTimers() {}
