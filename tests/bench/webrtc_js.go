package main

import "errors"

func webrtcCommand([]string) error {
	return errors.New("it measures the native WebRTC stack: run it without GOOS=js")
}
