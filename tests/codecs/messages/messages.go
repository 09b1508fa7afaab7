// Package messages declares what the codecs are compared on.
package messages

import "reflect"

//go:generate go tool msgp -io=false -tests=false -o msgp_gen.go
//msgp:tuple Action Player Squad Profile Item FullProfile Disc Hockey Quat Entity World
//msgp:tuple Chat Telemetry Quest SaveGame Heights Upload

// Workload is the messages that wire was tuned on, and that its targets are stated for.
var Workload = []reflect.Type{
	reflect.TypeFor[Action](), reflect.TypeFor[Player](), reflect.TypeFor[Squad](), reflect.TypeFor[Profile](),
	reflect.TypeFor[FullProfile](), reflect.TypeFor[Hockey](), reflect.TypeFor[World](),
}

// Others is messages of other shapes, with few tags or none.
var Others = []reflect.Type{
	reflect.TypeFor[Chat](), reflect.TypeFor[Telemetry](), reflect.TypeFor[SaveGame](),
	reflect.TypeFor[Heights](), reflect.TypeFor[Upload](),
}

type Action struct {
	Keys      uint8  `wire:"bits=5"`
	Sender    uint8  `wire:"range=0..15"`
	HostFrame uint32 `wire:"bits=24"`
	Scheduled uint32 `wire:"from=HostFrame,range=0..31"`
}

type Player struct {
	ID            uint8 `wire:"range=0..15"`
	Class         uint8 `wire:"range=0..2"`
	Item          uint8 `wire:"range=0..1"`
	Weapon        uint8 `wire:"range=0..7"`
	Ammunition    uint8 `wire:"range=0..14"`
	Vehicle       uint8 `wire:"range=0..6"`
	Health        uint8 `wire:"range=0..6"`
	VehicleHealth uint8 `wire:"range=0..14"`
	VehicleWeapon uint8 `wire:"range=0..3"`
	VehicleItem   uint8 `wire:"range=0..3"`
	Armour        uint8 `wire:"range=0..6"`
	New           bool
	X, Y, Z       uint16 `wire:"bits=12"`
	Yaw, Pitch    uint8  `wire:"bits=6"`
}

type Squad struct{ Players [16]Player }

type Profile struct {
	Level  uint8
	Name   string `wire:"maxlen=31"`
	Online bool
}

type Item struct {
	Type   uint8 `wire:"range=0..4"`
	Amount uint8 `wire:"range=0..99"`
}

type FullProfile struct {
	ID     uint32 `wire:"bits=31"`
	Level  uint8
	Money  uint32 `wire:"range=0..1000000"`
	Health float32
	Name   string `wire:"maxlen=31"`
	Online bool
	Weight uint16 `wire:"range=0..1000"`
	Items  []Item `wire:"maxlen=63"`
}

type Disc struct {
	X, Y   float32 `wire:"range=-512..512,bits=14"`
	VX, VY float32 `wire:"range=-32..32,bits=12"`
}

type Hockey struct {
	Frame             uint32 `wire:"bits=24"`
	Phase             uint8  `wire:"range=0..3"`
	Time              uint16 `wire:"range=0..600"`
	Left, Right, Puck Disc
	KeysA, KeysB      uint8 `wire:"bits=5"`
	ScoreA, ScoreB    uint8 `wire:"range=0..15"`
}

type Quat struct{ X, Y, Z, W float32 }

// Entity is 64 bytes in memory, two of them padding.
type Entity struct {
	ID, Target uint16
	X, Y, Z    float32 `wire:"range=-2048..2048,bits=18"`
	VX, VY, VZ float32 `wire:"range=-32..32,bits=12"`
	Rotation   Quat    `wire:"rotation"`
	Health     int32   `wire:"range=0..1000"`
	Ammunition int32   `wire:"range=0..255"`
	Flags      uint8
	Kind       uint8 `wire:"range=0..19"`
	Team       uint8 `wire:"range=0..3"`
	State      uint8 `wire:"range=0..5"`
	Owner      uint8 `wire:"range=0..15"`
	Alive      bool
	Cooldown   int32 `wire:"range=0..300"`
}

type World struct{ Entities []Entity }

type Chat struct {
	Sent          int64
	Private       bool
	Channel, From string
	Text          string `wire:"maxlen=200"`
}

type Telemetry struct {
	Session                  uint64
	Frame                    uint32
	Latency, Jitter, Loss    float64
	CPU, GPU                 float32
	Sent, Received, Rollback int32 `wire:"varint"`
	Relayed                  bool
}

type Quest struct {
	Title string
	Done  bool
	Steps []int32 `wire:"range=0..5000"`
}

type SaveGame struct {
	Hero     string
	Seed     uint64
	Quests   []Quest
	Counters map[string]int32
}

type Heights struct {
	Cells []int32 `wire:"range=-500..500"`
}

type Upload struct {
	Last  bool
	Index uint32
	Data  []byte `wire:"maxlen=2000"`
}
