package wire_test

import (
	"bytes"
	"container/list"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unique"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

type vault struct {
	sync.Mutex
	Name    string
	Readers sync.RWMutex
	Jobs    sync.WaitGroup
	Gold    *big.Int
	Share   big.Rat
	Whole   big.Rat
	Rate    big.Float
	Visits  atomic.Int32
	Serial  atomic.Uint64
	Open    atomic.Bool
	Log     bytes.Buffer
	Stick   [3]float32 `wire:"range=-1..1,bits=8"`
}

// pinnedVault was written on amd64 by the first release, with the mutex held.
const pinnedVault = "010000000000000002416c0000000000000000000000000000000000000000000000000000000000000000000000000b482bfc38b983cf0ddb3fa43b060000000c180000000000000010800000000000000000000019000000c07f400100000058175e80bc17fea1bfeef3444499020080fcffff7f00000000800000800000000006b9b2303216903a37b9b2303203000000000000807fc0bf7f"

func TestBytesWithStandardTypesStillDecode(t *testing.T) {
	data := unhex(t, pinnedVault)
	for range 2 {
		var v vault
		require.NoError(t, wire.Unmarshal(data, &v))
		assert.True(t, v.TryLock())
		assert.Equal(t,
			[]any{"Al", "-123456789012345678901234567890", "-3/8", "0/1", "-1.25e+400", uint(100), int32(-7), uint64(1 << 40), true, "unread", [3]float32{0, 0, 1}},
			[]any{v.Name, v.Gold.String(), v.Share.String(), v.Whole.String(), v.Rate.String(), v.Rate.Prec(), v.Visits.Load(), v.Serial.Load(), v.Open.Load(), v.Log.String(), v.Stick})
		data = marshal(t, &v)
	}
}

func TestVersion1KeepsItsFingerprints(t *testing.T) {
	n, err := schema.BuildVersion1(reflect.TypeFor[struct {
		M sync.Mutex
		R sync.RWMutex
		G big.Int
	}](), "", schema.Packed, false)
	require.NoError(t, err)
	assert.Equal(t, uint64(0xf394988c82269d61), n.Fingerprint())
	n, err = schema.BuildVersion1(reflect.TypeFor[vault](), "", schema.Message, false)
	require.NoError(t, err)
	assert.Equal(t, uint64(0xc7e6882fea986d2d), n.Fingerprint(), "has Go changed the private fields of one of these types?")
}

func TestNoPrivateNameIsInAFingerprint(t *testing.T) {
	n, err := schema.Build(reflect.TypeFor[vault](), "", schema.Message)
	require.NoError(t, err)
	assert.NotRegexp(t, `[{;][a-z]\w*:`, n.Describe())
}

func TestALockIsNeitherReadNorWritten(t *testing.T) {
	var v vault
	free := marshal(t, &v)
	v.Lock()
	v.Readers.RLock()
	v.Jobs.Add(1)
	assert.Equal(t, free, marshal(t, &v))
	require.NoError(t, wire.Unmarshal(free, &v))
	assert.False(t, v.TryLock())
	assert.False(t, v.Readers.TryLock())
	v.Jobs.Done() // which panics if the count was cleared
}

func TestABigIntIsTheSameOnEveryMachine(t *testing.T) {
	type Gold big.Int
	v := new(big.Int).Lsh(big.NewInt(-0x0102030405), 40)
	want := unhex(t, "05"+"00000000000a0806"+"0402000000000000"+"00") // a sign bit, a length of 2, and two digits
	assert.Equal(t, want, marshal(t, v))
	assert.Equal(t, want, marshal(t, (*Gold)(v)))
}

func randomBig(random *rand.Rand) *big.Int {
	v := big.NewInt(random.Int64N(2000) - 1000)
	return v.Exp(v, big.NewInt(random.Int64N(40)), nil)
}

func TestBigNumbersComeBackExactly(t *testing.T) {
	random := seeded(t, 5)
	for range 200 {
		n := randomBig(random)
		assert.Zero(t, n.Cmp(roundTrip(t, struct{ V *big.Int }{n}).V))
		fraction := new(big.Rat).SetFrac(n, new(big.Int).SetBit(randomBig(random), 0, 1))
		assert.Equal(t, fraction.String(), roundTrip(t, struct{ V *big.Rat }{fraction}).V.String())

		float := new(big.Float).SetPrec(1 + random.UintN(300)).SetMode(big.RoundingMode(random.IntN(6))).SetRat(fraction)
		float.SetMantExp(float, []int{0, big.MaxExp - 500, big.MinExp + 500}[random.IntN(3)])
		for _, want := range []*big.Float{float, big.NewFloat(math.Inf(-1)), big.NewFloat(math.Copysign(0, -1)), new(big.Float)} {
			got := roundTrip(t, struct{ V *big.Float }{want}).V
			require.Equal(t, []any{0, want.Signbit(), want.Prec(), want.Mode()}, []any{got.Cmp(want), got.Signbit(), got.Prec(), got.Mode()})
		}
	}
}

func TestOtherPrivateFieldsAreRefused(t *testing.T) {
	for _, v := range []any{
		&struct{ F *time.Location }{time.UTC}, new(struct{ F unique.Handle[string] }), new(struct{ F *regexp.Regexp }),
		new(struct{ F strings.Builder }), new(struct{ F sync.Once }), new(struct{ F []list.List }), new(struct{ F map[int]*bytes.Reader }),
	} {
		_, err := wire.Marshal(v)
		assert.ErrorIs(t, err, wire.ErrType)
		assert.ErrorContains(t, err, "F: ", "%T", v)
		assert.ErrorContains(t, err, "private to package", "%T", v)
	}
	assert.Equal(t, "UTC", time.UTC.String())
}

func FuzzStandardTypes(f *testing.F) {
	type values struct {
		Share big.Rat
		Rate  big.Float
		Log   bytes.Buffer
		At    time.Time
	}
	f.Add(marshal(f, &values{}))
	f.Add(marshal(f, &values{*big.NewRat(-3, 8), *big.NewFloat(0.1), *bytes.NewBufferString("text"), time.Unix(1e9, 5).In(time.FixedZone("", 3600))}))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second values
		if err := wire.Unmarshal(data, &first); err != nil {
			require.ErrorIs(t, err, wire.ErrData)
			return
		}
		first.At = first.At.UTC() // package time reads some zones that it will not write
		canonical := marshal(t, &first)
		require.NoError(t, wire.Unmarshal(canonical, &second))
		require.Equal(t, canonical, marshal(t, &second))
	})
}
