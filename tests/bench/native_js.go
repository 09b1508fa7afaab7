package main

import "errors"

var webrtcCommand, joinCommand, signalCommand = nativeOnly, nativeOnly, nativeOnly

func nativeOnly([]string) error {
	return errors.New("it measures native networking: run it without GOOS=js")
}
