// Package lockstep is Instep's engine: it keeps a deterministic game the same on every peer.
//
// A game writes one method, Step, which takes a [Frame]. Most games then use package netcode, which
// drives an [Engine] over WebRTC in real time. Use the engine itself to bring your own network or clock.
// It has no socket, goroutine, clock or global randomness: its caller hands it datagrams and the time,
// and it hands back datagrams, events and the time at which it next wants a call.
//
// A match is a log with one stream of actions for each seat, from the moment that its creator makes it.
// The lobby, each round and the time between rounds all lie on that log, so every peer enters the same
// way: it gets a snapshot, follows the confirmed log, and asks for a seat. docs/architecture.md describes
// the parts, and the states through which a peer goes.
//
// Peers see the whole state, and are trusted not to forge one another's inputs. They are not trusted to
// send well-formed data. The transport may lose, repeat, reorder and delay datagrams by minutes, but
// must not alter them.
package lockstep
