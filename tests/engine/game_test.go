// Package engine_test plays scenarios against the engine's public API, in virtual time.
package engine_test

import (
	"fmt"
	"slices"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/wire"
)

const (
	fire uint8 = 1 << iota // makes a shot, and is counted
	left
	right
	win // ends the game, if the world has a Finish
)

// mostSeats is the most that any scene has.
const mostSeats = 48

type pad struct {
	Keys  uint8 `wire:"range=0..15"`
	Stick int8
}

// Messages.
type (
	chat    struct{ Text string }
	rules   struct{ Map string }
	costume struct{ Colour uint8 }
)

var messages = wire.NewRegistry(chat{}, rules{}, costume{})

// fired is the game's event.
type fired struct{ Seat, Count int }

// A board is the part of the game that follows from the inputs alone.
type board struct {
	Hash     uint64
	Presses  [mostSeats]int32
	Firing   [mostSeats]bool
	Shots    []shot
	NextShot int
}

type shot struct{ ID, Fuel int }

func (b *board) advance(inputs []pad, emit func(any)) {
	for i := range b.Shots {
		b.Shots[i].Fuel--
		b.Hash = mix(b.Hash, uint64(b.Shots[i].ID))
	}
	b.Shots = slices.DeleteFunc(b.Shots, func(s shot) bool { return s.Fuel == 0 })
	for seat, in := range inputs {
		b.Hash = mix(b.Hash, uint64(in.Keys)<<8|uint64(uint8(in.Stick)))
		firing := in.Keys&fire != 0
		if firing && !b.Firing[seat] {
			b.Presses[seat]++
			b.NextShot++
			b.Shots = append(b.Shots, shot{b.NextShot, 10 + seat})
			emit(fired{seat, int(b.Presses[seat])})
		}
		b.Firing[seat] = firing
	}
}

// A world adds all else that a Frame tells.
type world struct {
	Board    board
	Sum      uint64 // of everything so far
	Setup    string
	Notes    []note
	Presence [mostSeats]lockstep.Presence
	Gold     int
	Finish   bool
	Bulk     []byte
	Spy      *spy `wire:"-"`
}

// A note is a join, leave, command or change of presence.
type note struct {
	Frame, Seat int
	What        string
}

// A spy sees what one peer's Step does, and may spoil it.
type spy struct {
	runs   map[int]run // the latest of each frame
	reruns int
	tick   int // counts the peer's Updates
	spoil  func(w *world, frame int)
}

type run struct {
	inputs []pad
	sum    uint64
	tick   int
}

func (w *world) Init(setup lockstep.Setup) {
	w.Setup = fmt.Sprint(setup.Settings)
	for seat, info := range setup.Seats {
		w.Presence[seat] = info.Presence
		w.Setup += fmt.Sprint(" ", info.Name, ":", info.Details)
	}
	w.Sum = mix(setup.Seed, setup.Rand.Uint64())
}

func (w *world) Step(f *lockstep.Frame[pad]) {
	w.Board.advance(f.Inputs(), f.Emit)
	w.Sum = mix(mix(w.Sum, w.Board.Hash), f.Rand().Uint64())
	w.takeNotes(f)
	if seat := slices.IndexFunc(f.Inputs(), func(in pad) bool { return in.Keys&win != 0 }); w.Finish && seat >= 0 {
		f.End(seat)
	}
	if w.Spy.spoil != nil {
		w.Spy.spoil(w, f.Number())
	}
	if f.Rerun() {
		w.Spy.reruns++
	}
	w.Spy.runs[f.Number()] = run{slices.Clone(f.Inputs()), mix(w.Sum, uint64(w.Gold)), w.Spy.tick}
}

func (w *world) takeNotes(f *lockstep.Frame[pad]) {
	take := func(seat int, what string) {
		w.Notes = append(w.Notes, note{f.Number(), seat, what})
		w.Sum = mix(w.Sum, uint64(seat<<16+len(what)))
	}
	for _, e := range f.Left() {
		take(e.Seat, map[bool]string{false: "left", true: "kicked"}[e.Kicked])
	}
	for _, e := range f.Joined() {
		take(e.Seat, "joined as "+e.Name)
	}
	for seat := range f.Inputs() {
		was, is := w.Presence[seat], f.Presence(seat)
		if was == lockstep.Playing && is == lockstep.Absent {
			take(seat, "absent")
		} else if was == lockstep.Absent && is == lockstep.Playing {
			take(seat, "back")
		}
		w.Presence[seat] = is
	}
	for _, c := range f.Commands() {
		take(c.Seat, c.Message.(chat).Text)
	}
}

// story lists the notes of one seat.
func (w *world) story(seat int) []string {
	var story []string
	for _, n := range w.Notes {
		if n.Seat == seat {
			story = append(story, n.What)
		}
	}
	return story
}

func mix(hash, value uint64) uint64 {
	hash = (hash ^ value + 1) * 0x9e3779b97f4a7c15
	return hash ^ hash>>29
}
