package main

import (
	"syscall/js"
	"time"
)

var (
	drawn   = make(chan struct{}, 1)
	onFrame = js.FuncOf(func(js.Value, []js.Value) any {
		drawn <- struct{}{}
		return nil
	})
)

// nextTick follows the screen, as Ebiten does, and so stops in a hidden tab.
func nextTick(time.Duration) {
	js.Global().Call("requestAnimationFrame", onFrame)
	<-drawn
}
