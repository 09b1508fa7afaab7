package wire_test

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"fmt"

	"github.com/instep-netcode/instep/wire"
)

// size returns the length of a value's encoding.
func size(v any) int {
	data, err := wire.Marshal(v)
	if err != nil {
		panic(err)
	}
	return len(data)
}

type Profile struct {
	Level  uint8
	Name   string `wire:"maxlen=31"`
	Online bool
}

func Example_profile() {
	data, err := wire.Marshal(&Profile{Level: 127, Name: "MrCoolGuy", Online: true})
	fmt.Println(len(data), "bytes", err)

	var got Profile
	err = wire.Unmarshal(data, &got)
	text, _ := json.Marshal(got)
	fmt.Println(string(text), err)

	_, err = wire.Marshal(&Profile{Name: "a name that is far too long to be allowed"})
	fmt.Println(err)
	// Output:
	// 11 bytes <nil>
	// {"Level":127,"Name":"MrCoolGuy","Online":true} <nil>
	// wire: Profile.Name: the length is 41, and may be 31 at most
}

type Item struct {
	Type   uint8 `wire:"range=0..4"`
	Amount uint8 `wire:"range=0..99"`
}

type Inventory struct {
	Items  []Item `wire:"maxlen=63"`
	Weight uint16 `wire:"range=0..1000"`
}

type Account struct {
	Profile
	ID        uint32 `wire:"bits=31"`
	Money     uint32 `wire:"range=0..1_000_000"`
	Health    float32
	Inventory *Inventory // optional: one bit when nil
}

func Example_inventory() {
	account := Account{Profile: Profile{127, "MrCoolGuy", true}}
	fmt.Println(size(&account), "bytes without an inventory")

	account.Inventory = &Inventory{Items: make([]Item, 20)}
	codec, _ := wire.CodecFor[Account]()
	report, _ := codec.Report(&account)
	fmt.Print(report)
	// Output:
	// 22 bytes without an inventory
	//   8 Profile.Level
	//   5 Profile.Name (length)
	//  72 Profile.Name
	//   1 Profile.Online
	//  31 ID
	//  20 Money
	//  32 Health
	//   1 Inventory (tag)
	//   6 Inventory.Items (length)
	//  60 Inventory.Items[].Type
	// 140 Inventory.Items[].Amount
	//  10 Inventory.Weight
	// 386 bits in all: 49 bytes
}

type Action struct {
	Keys      uint8  `wire:"bits=5"`
	Sender    uint8  `wire:"range=0..15"`
	HostFrame uint32 `wire:"bits=24"`
	Scheduled uint32 `wire:"from=HostFrame,range=0..31"`
}

func Example_action() {
	type Pause struct{}
	type Leave struct{}
	messages := wire.NewRegistry(Action{}, Chat{}, Pause{}, Leave{})

	data, _ := messages.Append(nil, Action{Keys: 0b10001, Sender: 3, HostFrame: 1000, Scheduled: 1002})
	m, _ := messages.Unmarshal(data)
	fmt.Printf("%d bytes: %T%+[2]v\n", len(data), m)
	// Output: 5 bytes: wire_test.Action{Keys:17 Sender:3 HostFrame:1000 Scheduled:1002}
}

type Status struct {
	ID            uint8 `wire:"range=0..15,mix"`
	Class         uint8 `wire:"range=0..2,mix"`
	Item          uint8 `wire:"range=0..1,mix"`
	Weapon        uint8 `wire:"range=0..7,mix"`
	Ammunition    uint8 `wire:"range=0..14,mix"`
	Vehicle       uint8 `wire:"range=0..6,mix"`
	Health        uint8 `wire:"range=0..6,mix"`
	VehicleHealth uint8 `wire:"range=0..14,mix"`
	VehicleWeapon uint8 `wire:"range=0..3,mix"`
	VehicleItem   uint8 `wire:"range=0..3,mix"`
	Armour        uint8 `wire:"range=0..6,mix"`
	New           bool
}

type Vec3 struct{ X, Y, Z float32 }

type Shooter struct {
	Status
	Pos Vec3       `wire:"range=-512..512,bits=12"`
	Aim [2]float32 `wire:"angle,bits=6"`
}

func Example_shooter() {
	type Finer struct {
		Status
		Pos Vec3       `wire:"range=-512..512,bits=16"`
		Aim [2]float32 `wire:"angle,bits=8"`
	}
	type Floating struct {
		Status
		Pos Vec3
		Aim [2]float32 `wire:"angle,bits=8"`
	}
	fmt.Println(size(&Shooter{}), size(&[16]Shooter{}), size(&Finer{}), size(&Floating{}))
	// Output: 10 158 12 18
}

type Weapon uint8

func (Weapon) WireTag() string { return "range=0..5" }

type Fighter struct {
	Pos        [3]int16
	Weapon     Weapon `wire:"mix"`
	Ammunition uint8  `wire:"range=0..14,mix"`
	Health     uint8  `wire:"range=0..6,mix"`
	Team       uint8  `wire:"range=0..1,mix"`
	HasFlag    bool   `wire:"mix"`
	ID         uint8  `wire:"range=0..15,mix"`
	Attacker   int8   `wire:"range=-1..15,mix"` // -1 is nobody
}

type Tiny struct {
	Cell   uint16  `wire:"bits=9"`
	Aim    float32 `wire:"angle=360,bits=9"`
	Weapon Weapon  `wire:"mix"`
	Health uint8   `wire:"range=0..6,mix"`
	Player uint8   `wire:"range=0..7,mix"`
}

func Example_deathmatch() {
	fmt.Println(size(&Fighter{Attacker: -1}), "bytes")

	codec, _ := wire.CodecFor[Tiny]()
	report, _ := codec.Report(&Tiny{Cell: 300, Aim: -45})
	fmt.Print(report)
	// Output:
	// 9 bytes
	//  9 Cell
	//  9 Aim
	//  9 Weapon+Health+Player
	// 27 bits in all: 4 bytes
}

type Row struct {
	ID, Name, Killer       uint8 `wire:"range=0..15"`
	Kills, Deaths, Assists uint8
	Score                  uint16 `wire:"range=0..14605,step=115"`
	Weapon                 uint8  `wire:"range=0..15"`
}

type Chat struct {
	Sender uint8  `wire:"range=0..15"`
	Text   string `wire:"ascii"`
}

func Example_scoreboardAndChat() {
	fmt.Println(size(&Row{Score: 1150}), size(&Chat{3, "Nice one"}), size(&Chat{3, "Meet me behind the base"}))

	_, err := wire.Marshal(&Row{Score: 100})
	fmt.Println(err)
	// Output:
	// 6 9 22
	// wire: Row.Score: 100 does not fit the tag "range=0..14605,step=115"
}

type Disc struct {
	Pos [2]float32 `wire:"range=-500..500,step=1/16"`
	Vel [2]float32 `wire:"range=-30..30,step=1/64"`
}

type Hockey struct {
	Frame uint32 `wire:"bits=24"`
	Phase uint8  `wire:"range=0..3"`
	Time  uint16 `wire:"range=0..600"`
	Discs [3]Disc
	Keys  [2][5]bool
	Score [2]uint8 `wire:"range=0..15"`
}

func Example_hockey() {
	before := Hockey{Frame: 5400, Phase: 1, Time: 90, Score: [2]uint8{3, 2}, Discs: [3]Disc{
		{Pos: [2]float32{-210.5, 14}, Vel: [2]float32{1.5, -0.25}},
		{Pos: [2]float32{188, -96.25}},
		{Pos: [2]float32{31.75, 60}, Vel: [2]float32{-4, 2.5}},
	}}
	after := before
	after.Frame++
	for i := range after.Discs {
		d := &after.Discs[i]
		d.Pos = [2]float32{d.Pos[0] + d.Vel[0], d.Pos[1] + d.Vel[1]}
	}

	codec, _ := wire.CodecFor[Hockey]()
	whole, _ := codec.Append(nil, &after)
	delta, _ := codec.AppendDelta(nil, &before, &after)
	var deflated bytes.Buffer
	deflater, _ := flate.NewWriter(&deflated, flate.BestCompression)
	_, _ = deflater.Write(whole)
	deflater.Close()
	fmt.Println("whole", len(whole), "deflated", deflated.Len(), "delta", len(delta))

	var got Hockey
	err := codec.UnmarshalDelta(delta, &before, &got)
	fmt.Println(got == after, err)
	// Output:
	// whole 27 deflated 33 delta 8
	// true <nil>
}

func ExampleLoad() {
	type SaveV1 struct{ Gold uint8 }
	type SaveV2 struct{ Gold, Gems uint32 }
	file, _ := wire.Save(&SaveV1{Gold: 7})

	var game SaveV2
	err := wire.Load(file, &game, wire.Migrate(func(old *SaveV1, game *SaveV2) error {
		*game = SaveV2{Gold: uint32(old.Gold), Gems: 1}
		return nil
	}))
	fmt.Println(game, err)
	// Output: {7 1} <nil>
}

func ExampleExact() {
	type State struct {
		Units []Item
		Map   []byte `wire:"-"`
	}
	exact, _ := wire.ExactFor[State]()
	live, saved := State{Units: []Item{{Amount: 5}}}, State{}
	_ = exact.Copy(&saved, &live)

	live.Units[0].Amount++
	fmt.Println(exact.Diff(&live, &saved))
	_ = exact.Restore(&live, &saved)
	fmt.Println(live.Units)
	// Output:
	// {Units[0].Amount 6 5} true
	// [{0 5}]
}

func ExampleHistory() {
	type State struct{ Weapon *Item }
	sword, bow := Item{Amount: 5}, Item{Amount: 3}
	live := State{Weapon: &sword}
	history, _ := wire.NewHistory(&live)
	var saved wire.Saved[State]
	_ = history.Save(&saved)

	live.Weapon = &bow
	_ = history.Restore(&saved)
	fmt.Println(live.Weapon == &sword, sword, bow)
	// Output: true {0 5} {0 3}
}

func ExampleWriter() {
	var w wire.Writer
	w.Uint(5, 3)
	w.Bool(true)
	w.Golomb(2, 0)

	var r wire.Reader
	r.Reset(w.Bytes())
	fmt.Println(w.Len(), "bits:", r.Uint(3), r.Bool(), r.Golomb(0), r.Finish())
	// Output: 7 bits: 5 true 2 <nil>
}
