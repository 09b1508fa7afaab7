//go:build js || !desktop

package main

// Where the page finds the command's recordings. The dots keep them from being room codes.
const (
	recordPath = "record.socket"
	replayPath = "replay.socket"
)
