//go:build !js

package main

import "time"

func nextTick(due time.Duration) { time.Sleep(due) }
