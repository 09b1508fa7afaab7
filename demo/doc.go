// Demo is air hockey on Instep.
//
//	go run ./demo                  serves the browser game, and opens it
//	go run -tags desktop ./demo    plays in a window
//	go run ./demo bots             plays headless bots over real WebRTC
//	go run ./demo host             holds a room open as its dedicated host
//	go run ./demo replay FILE      plays a recording, or with -verify checks it
//	go run ./demo web FOLDER       writes the browser game, for a static host
//
// Each takes -h. The manual is docs/demo.md.
package main
