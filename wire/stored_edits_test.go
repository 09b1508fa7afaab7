package wire_test

import (
	"math"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire"
)

// reload saves a value, and loads it into a zero one of another type.
func reload[To, From any](t *testing.T, from From, migrations ...wire.Migration[To]) (v To, err error) {
	err = wire.Load(save(t, from), &v, migrations...)
	return v, err
}

func loadsAs[From, To any](t *testing.T, from From, want To, migrations ...wire.Migration[To]) {
	t.Helper()
	got, err := reload(t, from, migrations...)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func isRefused[To, From any](t *testing.T, from From, message string) {
	t.Helper()
	_, err := reload[To](t, from)
	assert.ErrorIs(t, err, wire.ErrChanged)
	assert.ErrorContains(t, err, message)
}

type hero struct {
	Name  string
	Level uint8    `wire:"range=1..20,mix"`
	Slots [2]uint8 `wire:"range=0..2,mix"`
	Mana  int16
}

var ann = hero{"Ann", 7, [2]uint8{2, 1}, -300}

func TestAddedMovedWidenedAndRenamedFieldsLoad(t *testing.T) {
	type later struct {
		Magic *float64 `wire:"was=Power|Mana"`
		Slots []int
		Rank  uint8  `wire:"range=1..9"`
		Level uint32 `wire:"range=1..99"`
		Name  string
	}
	want := later{Magic: new(-300.0), Slots: []int{2, 1}, Level: 7, Name: "Ann"}
	loadsAs(t, map[int8][]*hero{-1: {&ann, nil}}, map[int][]*later{-1: {&want, nil}})

	type party struct {
		Leader later
		Others []later
	}
	got := party{later{Rank: 3}, []later{{Rank: 4}}}
	require.NoError(t, wire.Load(save(t, struct {
		Leader hero
		Others [1]hero
	}{ann, [1]hero{ann}}), &got))
	assert.Equal(t, uint8(3), got.Leader.Rank, "an added field keeps its default")
	assert.Equal(t, []later{want}, got.Others, "but not what some other element had")
}

func TestARenamedFieldMayGiveItsNameToAnother(t *testing.T) {
	type second struct {
		Armour int8
		Shield int8 `wire:"was=Armour"`
	}
	type shifted struct {
		B int8 `wire:"was=A"`
		C int8 `wire:"was=B"`
	}
	loadsAs(t, struct{ Armour int8 }{5}, second{Shield: 5})
	loadsAs(t, struct{ Shield, Armour int8 }{1, 2}, second{Shield: 1, Armour: 2})
	loadsAs(t, struct{ A, B int8 }{1, 2}, shifted{B: 1, C: 2})
	loadsAs(t, struct{ C, B int8 }{1, 2}, shifted{B: 2, C: 1})
}

func TestARemovedFieldIsAnErrorUntilItIsDropped(t *testing.T) {
	isRefused[[]struct {
		Name  string
		Level uint8
		Slots [2]uint8
	}](t, []hero{ann}, "[0].Mana")
	type dropping struct {
		_    struct{} `wire:"was=Mana | Slots"`
		_    struct{} `wire:"was=Level"`
		Name string
	}
	loadsAs(t, ann, dropping{Name: "Ann"})

	type withDial struct {
		Mana dial
		Name string
	}
	loadsAs(t, withDial{dial{1}, "Ann"}, dropping{Name: "Ann"})

	locked, err := wire.Save(&struct {
		mu   sync.Mutex
		Name string
	}{Name: "Ann"})
	require.NoError(t, err)
	assert.NoError(t, wire.Load(locked, new(dropping)), "a lock holds no data")
}

func TestNumbersKeepTheirValue(t *testing.T) {
	type angle[T any] struct {
		Heading T `wire:"angle,bits=6"`
	}
	loadsAs(t, int64(-3), int8(-3))
	loadsAs(t, uint64(math.MaxInt64), int64(math.MaxInt64))
	loadsAs(t, 3, Num(3<<16))
	loadsAs(t, Num(-3<<15), float32(-1.5))
	loadsAs(t, 1.5, Num(3<<15))
	loadsAs(t, float32(0.1), float64(float32(0.1)))
	loadsAs(t, complex64(1+2i), 1+2i)
	loadsAs(t, []byte{1, 200}, [3]int16{1, 200})
	loadsAs(t, angle[uint8]{64}, angle[uint16]{64 << 8})

	isRefused[uint8](t, 256, "256")
	isRefused[uint64](t, -1, "-1")
	isRefused[int64](t, uint64(math.MaxUint64), "18446744073709551615")
	isRefused[int](t, 1.5, "1.5")
	isRefused[int](t, math.NaN(), "NaN")
	isRefused[int](t, math.Inf(1), "Inf")
	isRefused[Num](t, 0.1, "0.1")
	isRefused[float32](t, 0.1, "0.1")
	isRefused[float64](t, int64(1<<60+1), "1152921504606846977")
}

func TestAValueThatNoLongerFitsIsNamed(t *testing.T) {
	type one[T any] struct{ V T }
	isRefused[struct {
		V int `wire:"range=0..9"`
	}](t, one[int]{10}, "V: the stored value is 10")
	isRefused[struct {
		V [2]int `wire:"range=0..2,mix"`
	}](t, one[[2]int]{[2]int{0, 3}}, "V[1]")
	isRefused[struct {
		V string `wire:"maxlen=2"`
	}](t, one[string]{"abc"}, `"abc"`)
	isRefused[struct {
		V []int `wire:"maxlen=1"`
	}](t, one[[]int]{[]int{1, 2}}, "a list of 2")
	isRefused[struct {
		V [4]float32 `wire:"rotation"`
	}](t, one[[4]float32]{}, "rotation")
	isRefused[struct {
		A int
		B int `wire:"from=A,range=0..3"`
	}](t, struct{ A, B int }{10, 14}, "B: ")
	isRefused[[1]int](t, [2]int{}, "a list of 2")
	isRefused[one[int]](t, one[*int]{}, "nil")
	isRefused[one[int]](t, one[string]{"7"}, `"7"`)
	isRefused[one[bool]](t, one[hero]{ann}, "a struct")
	isRefused[one[buffer]](t, one[dial]{}, "own codec")

	type key struct {
		_ struct{} `wire:"was=Y"`
		X int8
	}
	isRefused[map[key]bool](t, map[struct{ X, Y int8 }]bool{{1, 1}: true, {1, 2}: true}, "keys")
}

type (
	moreShapes  interface{}
	fewerShapes interface{}
)

func init() {
	wire.DefineUnion[moreShapes](Stray{}, Polygon{}, &Square{})
	wire.DefineUnion[fewerShapes](Square{})
}

func TestVariantsAreKnownByName(t *testing.T) {
	all := []Shape{Square{3}, nil, &Polygon{[]int8{1}}}
	loadsAs(t, all, []moreShapes{&Square{3}, nil, Polygon{[]int8{1}}})
	loadsAs(t, all[:2], []fewerShapes{Square{3}, nil})
	isRefused[[]fewerShapes](t, all, "[2]: the stored value is a Polygon")
}

func TestMigrationsComeFirst(t *testing.T) {
	type (
		first struct {
			Gold uint8
			Name string
		}
		second struct {
			Gold uint32
			Name string
		}
		third struct {
			Gold, Gems, A, B, C uint32
			Name                string
		}
	)
	fromFirst := wire.Migrate(func(old *first, v *second) error {
		*v = second{100 * uint32(old.Gold), old.Name}
		return nil
	})
	chain := wire.Migrate(func(old *second, v *third) error {
		*v = third{Gold: old.Gold, Gems: 1}
		return nil
	}, fromFirst)
	loadsAs(t, first{Gold: 3}, third{Gold: 300, Gems: 1}, chain)
	loadsAs(t, second{Gold: 3}, third{Gold: 3, Gems: 1}, chain)
	loadsAs(t, third{Gold: 3}, third{Gold: 3}, chain)

	// Files of types that no migration starts from.
	loadsAs(t, struct{ Gold uint8 }{3}, third{Gold: 300, Gems: 1}, chain)
	loadsAs(t, struct{ Gold uint32 }{3}, third{Gold: 3, Gems: 1}, chain)
	loadsAs(t, struct{ Gems, Gold uint32 }{2, 3}, third{Gold: 3, Gems: 2}, chain)
	_, err := reload(t, struct{ Silver uint8 }{}, chain)
	assert.ErrorIs(t, err, wire.ErrChanged)
	_, err = reload(t, struct{ Name string }{}, fromFirst)
	assert.ErrorContains(t, err, "as much like")
	_, err = reload(t, struct{ Gold uint16 }{3}, chain)
	assert.ErrorContains(t, err, "as much like")
}

// A purse says whether a migration has run.
type purse[G any] struct {
	Gold      G
	HP, Level uint16
	Migrated  bool `wire:"-"`
}

type oldPurse[G any] struct {
	Gold      G
	HP, Level uint8
}

func markMigrated[Old, G any]() wire.Migration[purse[G]] {
	return wire.Migrate(func(_ *Old, v *purse[G]) error {
		v.Migrated = true
		return nil
	})
}

// widens checks both sides of a migration that has widened a field, with values that would fit either type.
func widens[Narrow, Wide any](t *testing.T, narrow Narrow, wide Wide) {
	t.Helper()
	migration := markMigrated[oldPurse[Narrow], Wide]()
	loadsAs(t, oldPurse[Wide]{Gold: wide}, purse[Wide]{Gold: wide}, migration)
	loadsAs(t, struct{ Gold Narrow }{narrow}, purse[Wide]{Migrated: true}, migration)
}

func TestAMigratedFileIsNotMigratedAgain(t *testing.T) {
	type (
		low struct {
			N [2]int `wire:"range=0..5,mix"`
		}
		high struct {
			N [2]int `wire:"range=0..6,mix"`
		}
		short struct {
			S string `wire:"maxlen=8"`
		}
		long   struct{ S string }
		packed struct {
			N uint16 `wire:"varint"`
		}
		signed struct {
			N int32 `wire:"varint"`
		}
	)
	widens(t, uint16(5), uint32(500))
	widens(t, uint8(5), int16(5))
	widens(t, int16(5), float32(5))
	widens(t, float32(5), float64(5))
	widens(t, int8(5), new(int8(5)))
	widens(t, [2]int8{}, [3]int8{})
	widens(t, []int8{5}, []int16{5})
	widens(t, map[int8]bool{5: true}, map[int16]bool{5: true})
	widens(t, low{}, high{})
	widens(t, short{"a"}, long{"a"})
	widens(t, packed{5}, signed{5})
}

func TestAMigrationIsNeverGuessed(t *testing.T) {
	type withSilver struct {
		Gold, Silver uint32
	}
	_, err := reload(t, struct{ Gold uint32 }{500}, markMigrated[withSilver, uint32]())
	assert.ErrorIs(t, err, wire.ErrChanged, "it may be from before Silver was added, or from after it was removed")

	_, err = reload(t, oldPurse[uint32]{Gold: 5}, markMigrated[oldPurse[uint8], uint16]())
	assert.ErrorIs(t, err, wire.ErrChanged, "its value fits both types, and its type neither")

	_, err = reload(t, struct{ Gold, Silver uint64 }{500, 1}, markMigrated[withSilver, uint64]())
	assert.ErrorIs(t, err, wire.ErrChanged, "the only type with its fields is a narrower one")

	loadsAs(t, oldPurse[uint32]{Gold: 5}, purse[uint16]{Gold: 5}, markMigrated[withSilver, uint16]())
}

func TestAFileWithMoreBitsIsNotMigratedAgain(t *testing.T) {
	type (
		coarse struct {
			N float32 `wire:"range=0..100,bits=8"`
		}
		fine struct {
			N float32 `wire:"range=0..100,bits=12"`
		}
		half struct {
			N float32 `wire:"half"`
		}
		near struct {
			Base int16
			N    int16 `wire:"from=Base,range=0..3"`
		}
		far struct {
			Base int16
			N    int16 `wire:"from=Base,range=0..300"`
		}
		anywhere struct{ Base, N int16 }
	)
	widens(t, coarse{}, fine{})
	widens(t, half{}, struct{ N float32 }{1e30})
	widens(t, near{}, far{N: 200})
	widens(t, near{}, anywhere{N: 1000})
}
