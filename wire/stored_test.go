package wire_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire"
	"github.com/instep-netcode/instep/wire/internal/trial"
)

// The files in testdata were saved from these types, so they must not change.
type (
	keptSave struct {
		mu     sync.Mutex //nolint:unused // its layout is what is tested
		Name   string     `wire:"maxlen=31"`
		Stick  [2]float32 `wire:"range=-1..1,bits=8"`
		Speed  Num        `wire:"range=-4..4,bits=6"`
		Gold   big.Int
		Debt   *big.Int
		Bag    map[string]uint16
		Shapes []Shape
		Gun    *Gun
		Random rand.PCG
		Dial   dial
		Tree   Tree
	}

	// A dial has its own codec, which quantizes.
	dial struct{ Level float64 }
)

func (d *dial) EncodeWire(w *wire.Writer) error { return wire.Write(w, &d.Level, "range=-1..1,bits=4") }
func (d *dial) DecodeWire(r *wire.Reader) error { return wire.Read(r, &d.Level, "range=-1..1,bits=4") }

func kept() *keptSave {
	return &keptSave{
		Name: "héro", Stick: [2]float32{0, 1}, Gold: *big.NewInt(1234567), Debt: big.NewInt(-9),
		Bag: map[string]uint16{"rope": 2, "key": 1}, Shapes: []Shape{Square{3}, nil, &Polygon{[]int8{-1, 1}}},
		Gun: rifle, Random: *rand.NewPCG(1, 2), Tree: Tree{1, []Tree{{Value: 2}}, &Tree{Value: 3}},
	}
}

func (s *keptSave) String() string {
	return fmt.Sprint(s.Name, s.Stick, s.Speed, " ", &s.Gold, s.Debt, s.Bag, s.Shapes[:2], s.Shapes[2], s.Gun, s.Random, s.Dial, s.Tree.Kids, s.Tree.Next)
}

func keptFile(t testing.TB, version int) []byte {
	data, err := os.ReadFile(fmt.Sprintf("testdata/v%d.wire", version))
	require.NoError(t, err)
	return data
}

// Each release must load these files to the values that their own release did.
func TestKeptFilesLoadAsTheyDid(t *testing.T) {
	const rest = " 1234567 -9 map[key:1 rope:2] [{3} <nil>] &{[-1 1]} &{rifle} {1 2} %s [{2 [] <nil>}] &{3 [] <nil>}"
	for version, want := range map[int]string{
		1: "héro[0.003921569 1] 4161" + fmt.Sprintf(rest, "{0.06666666666666667}"),
		2: "héro[0 1] 0" + fmt.Sprintf(rest, "{0}"),
	} {
		var direct keptSave
		require.NoError(t, wire.Load(keptFile(t, version), &direct))
		assert.Equal(t, want, direct.String())

		var migrated string
		require.NoError(t, wire.Load(keptFile(t, version), &migrated, wire.Migrate(func(old *keptSave, v *string) error {
			*v = old.String()
			return nil
		})))
		assert.Equal(t, want, migrated)
	}
	assert.ErrorIs(t, wire.Load(keptFile(t, 1), new(struct{ Name string })), wire.ErrChanged)
}

func TestAFileOfVersion1LoadsAfterItsRefusedFieldsAreTagged(t *testing.T) {
	var tagged struct {
		Once sync.Once      `wire:"-"`
		Zone *time.Location `wire:"-"`
		Day  int16
	}
	require.NoError(t, wire.Load(unhex(t, "5749524501413fa05f3e465d1b016240027c0c0c80000000ffffa68b79a2"), &tagged))
	assert.EqualValues(t, 7, tagged.Day)
}

func TestSaveStillWritesTheKeptFile(t *testing.T) {
	data, err := wire.Save(kept())
	require.NoError(t, err)
	assert.Equal(t, keptFile(t, 2)[:13], data[:13])
	assert.Equal(t, contentsOf(t, keptFile(t, 2)), contentsOf(t, data), "the compressor alone may change")
}

func TestInspectNeedsNoTypes(t *testing.T) {
	stored, err := wire.Inspect(keptFile(t, 2))
	require.NoError(t, err)
	text, err := json.Marshal(stored.Value)
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"Name": "héro", "Stick": [0, 1], "Speed": 0, "Bag": {"key": 1, "rope": 2},
		"Gold": {"Digits": [1234567], "Negative": false}, "Debt": {"Digits": [9], "Negative": true},
		"Shapes": [{"Square": {"Side": 3}}, null, {"Polygon": {"Corners": [-1, 1]}}], "Gun": {"$constant": 1},
		"Random": {"$type": "PCG", "$bytes": "cGNnOgAAAAAAAAABAAAAAAAAAAI="}, "Dial": {"$type": "dial", "$bytes": "CA==", "$bits": 4},
		"Tree": {"Value": 1, "Kids": [{"Value": 2, "Kids": [], "Next": null}], "Next": {"Value": 3, "Kids": [], "Next": null}}
	}`, string(text))

	stored, err = wire.Inspect(keptFile(t, 1))
	require.NoError(t, err)
	assert.Equal(t, 1, stored.Version)
	assert.Nil(t, stored.Value)
}

// contentsOf returns what a file holds, uncompressed.
func contentsOf(t testing.TB, file []byte) []byte {
	contents, err := wire.Decompress(nil, file[13:len(file)-4], wire.MaxStored)
	require.NoError(t, err)
	return contents
}

// fileOf gives any contents the header of a file and a right checksum.
func fileOf(header, contents []byte) []byte {
	file := slices.Concat(header[:13], []byte{0}, contents)
	return binary.LittleEndian.AppendUint32(file, crc32.ChecksumIEEE(file))
}

func TestADamagedFileIsRefused(t *testing.T) {
	type counts struct{ Gold, Gems uint32 }
	v, data := counts{1, 2}, save(t, counts{5, 6})
	for i := range data {
		assert.ErrorIs(t, wire.Load(data[:i], &v), wire.ErrData)
		data[i] ^= 0x10
		assert.ErrorIs(t, wire.Load(data, &v), wire.ErrData)
		data[i] ^= 0x10
	}
	data[4] = 3
	assert.ErrorContains(t, wire.Load(data, &v), "format 3")
	assert.Equal(t, counts{1, 2}, v)
}

// A buffer restores in place, as an emulator's memory does.
type buffer struct{ cells []byte }

func (b *buffer) AppendBinary(dst []byte) ([]byte, error) { return append(dst, b.cells...), nil }
func (b *buffer) UnmarshalBinary(data []byte) error {
	copy(b.cells, data)
	return nil
}

type household struct {
	Left, Right *Interval
	Rows        [][]byte
	Bag         map[string]*Square
	Shape       Shape
	Memory      buffer
	Ring        *Tree
	Logger      *int `wire:"-"`
}

func sharedHousehold() household {
	fist, cells, ring := &Interval{Low: 1, High: 1}, []byte("........"), &Tree{}
	ring.Next = ring
	return household{fist, fist, [][]byte{cells[:2], cells[2:4]}, map[string]*Square{"a": {1}}, &Polygon{[]int8{1}}, buffer{cells[6:]}, ring, new(int)}
}

func TestLoadWritesNothingThatIsShared(t *testing.T) {
	want := household{
		Left: &Interval{1, 3, 2}, Right: &Interval{2, 9, 7}, Rows: [][]byte{[]byte("aaa"), []byte("bbb")},
		Bag: map[string]*Square{"a": {7}}, Shape: &Polygon{[]int8{5}}, Memory: buffer{[]byte("cc")}, Ring: &Tree{Value: 1, Next: &Tree{Value: 2}},
	}
	type plain struct{ Home household }
	type edited struct {
		Home  household
		Added int
	}
	data := save(t, plain{want})
	defaults := sharedHousehold()
	want.Logger = defaults.Logger

	same, other := plain{defaults}, edited{Home: defaults}
	require.NoError(t, wire.Load(data, &same))
	require.NoError(t, wire.Load(data, &other))
	for _, got := range []household{same.Home, other.Home} {
		assert.Equal(t, marshal(t, &want), marshal(t, &got))
		assert.Equal(t, want.Right, got.Right)
		assert.Same(t, want.Logger, got.Logger)
	}
	assert.Equal(t, sharedHousehold(), defaults)

	want.Right.Low = 15 // its hook refuses this, after Left has been decoded
	data, same, other = save(t, plain{want}), plain{defaults}, edited{Home: defaults}
	require.ErrorIs(t, wire.Load(data, &same), errBackwards)
	require.ErrorIs(t, wire.Load(data, &other), errBackwards)
	require.ErrorIs(t, wire.Load(save(t, 1), &same, wire.Migrate(func(_ *int, v *plain) error {
		v.Home.Left.Low = 9
		return errBackwards
	})), errBackwards)
	for _, got := range []household{same.Home, other.Home, defaults} {
		assert.Equal(t, sharedHousehold(), got)
		assert.Same(t, defaults.Left, got.Left)
	}
}

// A wiredBuffer is reached through a closure too, so a copy could not take its place.
type wiredBuffer struct {
	memory buffer
	first  func() byte
}

func (w *wiredBuffer) AppendBinary(dst []byte) ([]byte, error) { return w.memory.AppendBinary(dst) }
func (w *wiredBuffer) UnmarshalBinary(data []byte) error       { return w.memory.UnmarshalBinary(data) }

func TestLoadRestoresAnEmulatorInPlace(t *testing.T) {
	type console struct{ Machine *wiredBuffer }
	live := &wiredBuffer{memory: buffer{[]byte("a")}}
	live.first = func() byte { return live.memory.cells[0] }
	game := console{live}
	require.NoError(t, wire.Load(save(t, console{&wiredBuffer{memory: buffer{[]byte("b")}}}), &game))
	assert.Equal(t, byte('b'), game.Machine.first())
}

func TestReadingByNameAgreesWithTheCodec(t *testing.T) {
	type plain struct{ Sink PlainSink }
	type edited struct {
		Added bool
		Sink  FastSink
	}
	for seed := range uint64(300) {
		data := save(t, plain{*trial.Value[PlainSink](seed, false)})
		var want plain
		var got edited
		err := wire.Load(data, &want)
		if err != nil {
			require.ErrorIs(t, wire.Load(data, &got), wire.ErrData, "seed %d", seed)
			continue
		}
		require.NoError(t, wire.Load(data, &got), "seed %d", seed)
		require.Equal(t, marshal(t, &want.Sink), marshal(t, &got.Sink), "seed %d", seed)
		rounded := func(s PlainSink) string {
			return fmt.Sprint(s.Floats, s.Single, s.Pos, s.Fine, s.Heading, s.Turn, s.Rotation, s.Speed, s.Optional)
		}
		require.Equal(t, rounded(want.Sink), rounded(PlainSink(got.Sink)), "seed %d", seed)
	}
}

func TestAnAddedFieldOfAnyTypeDoesNotHideAMigration(t *testing.T) {
	type grown struct {
		Added bool
		Sink  PlainSink
	}
	loadsAs(t, struct{ Sink PlainSink }{*sink()}, "migrated", wire.Migrate(func(_ *grown, v *string) error {
		*v = "migrated"
		return nil
	}))
}

// FuzzStoredFile reaches the schema's reader, since the checksum is right and the fingerprint wrong.
func FuzzStoredFile(f *testing.F) {
	header := save(f, false)
	f.Add(contentsOf(f, keptFile(f, 2)))
	f.Add(contentsOf(f, save(f, *sink())))
	f.Add(contentsOf(f, save(f, Tree{Kids: []Tree{{}}})))
	f.Fuzz(func(t *testing.T, contents []byte) {
		file := fileOf(header, contents)
		stored, err := wire.Inspect(file)
		if err != nil {
			require.ErrorIs(t, err, wire.ErrData)
			return
		}
		_, err = json.Marshal(stored.Value)
		require.NoError(t, err)
		_, _, _ = wire.Load(file, new(PlainSink)), wire.Load(file, new(keptSave)), wire.Load(file, new(Tree))
		_ = wire.Load(file, new(Tree), wire.Migrate(func(*PlainSink, *Tree) error { return nil }))
	})
}

func BenchmarkStored(b *testing.B) {
	type unit struct {
		Name string
		Pos  [2]float32 `wire:"range=-512..512,step=0.25"`
		Gold int32
	}
	type movedUnit struct {
		Gold int64
		Pos  [2]float32
		Name string
	}
	for _, count := range []int{1, 100_000} {
		units := make([]unit, count)
		for i := range units {
			units[i] = unit{fmt.Sprint("unit ", i), [2]float32{float32(i % 500), 1}, int32(i)}
		}
		data := save(b, units)
		for _, job := range []struct {
			name string
			run  func() error
		}{
			{"Save", func() error { _, err := wire.Save(&units); return err }},
			{"Load", func() error { return wire.Load(data, new([]unit)) }},
			{"LoadByName", func() error { return wire.Load(data, new([]movedUnit)) }},
			{"Inspect", func() error { _, err := wire.Inspect(data); return err }},
		} {
			b.Run(fmt.Sprint(job.name, "/", count), func(b *testing.B) {
				for b.Loop() {
					require.NoError(b, job.run())
				}
				b.ReportMetric(float64(len(data)), "file-bytes")
			})
		}
	}
}
