package trial

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire"
)

const rounds = 40

func codecOf[T any](t testing.TB) *wire.Codec[T] {
	codec, err := wire.CodecFor[T]()
	require.NoError(t, err)
	return codec
}

var families = strings.NewReplacer("Plain", "", "Fast", "")

// cause returns an error's text, without the prefix that tells the two sets of types apart.
func cause(err error) string { return families.Replace(fmt.Sprint(err)) }

// Agree checks that two types of the same layout accept and refuse the same values and bytes.
func Agree[A, B any](t *testing.T, seed uint64) {
	a, b := codecOf[A](t), codecOf[B](t)
	require.Equal(t, a.Fingerprint(), b.Fingerprint())
	random := rand.New(rand.NewPCG(seed, 1))
	var intoA A // reused, so that leftovers would show
	var intoB B
	for round := range uint64(rounds) {
		want, wantErr := a.Append([]byte{7}, Value[A](seed+round, round%2 == 0))
		got, err := b.Append([]byte{7}, Value[B](seed+round, round%2 == 0))
		require.Equal(t, cause(wantErr), cause(err), "round %d", round)
		require.Equal(t, want, got, "round %d", round)
		AgreeOnBytes(t, want[1:], &intoA, &intoB)
		for range 6 {
			AgreeOnBytes(t, damage(random, want[1:]), &intoA, &intoB)
		}
	}
}

// AgreeOnBytes checks that any data decodes alike into both, and to a value that encodes again.
func AgreeOnBytes[A, B any](t testing.TB, data []byte, a *A, b *B) {
	wantErr := wire.Unmarshal(data, a)
	require.Equal(t, cause(wantErr), cause(wire.Unmarshal(data, b)), "data %x", data)
	if wantErr != nil {
		require.ErrorIs(t, wantErr, wire.ErrData)
		return
	}
	want, err := wire.Marshal(a)
	require.NoError(t, err, "data %x", data)
	got, err := wire.Marshal(b)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func damage(random *rand.Rand, data []byte) []byte {
	switch kind := random.IntN(8); {
	case kind == 0 || len(data) == 0:
		return append(slices.Clone(data), 0)
	case kind == 1:
		return data[:random.IntN(len(data))]
	}
	data = slices.Clone(data)
	data[random.IntN(len(data))] ^= 1 << random.IntN(8)
	return data
}

// Laws checks round trips, deltas and reports on random values of T.
func Laws[T any](t *testing.T, seed uint64) {
	codec, random := codecOf[T](t), rand.New(rand.NewPCG(seed, 2))
	base := Value[T](seed+rounds, false)
	for round := range uint64(rounds) {
		v, decoded := Value[T](seed+round, false), new(T)
		data, err := codec.Append(nil, v)
		require.NoError(t, err, "round %d", round)
		sameAs := func(other *T, what string) {
			again, err := codec.Append(nil, other)
			require.NoError(t, err)
			require.Equal(t, data, again, "round %d: %s", round, what)
		}
		require.NoError(t, codec.Unmarshal(data, decoded))
		sameAs(decoded, "encoded again")

		report, err := codec.Report(v)
		require.NoError(t, err)
		require.Equal(t, len(data), (report.Bits()+7)/8)

		near := new(T) // differs in about one field
		if codec.Unmarshal(damage(random, data), near) != nil {
			near = v
		}
		for _, from := range []*T{base, near} {
			delta, err := codec.AppendDelta(nil, from, v)
			require.NoError(t, err)
			require.LessOrEqual(t, len(delta), len(data)+1)
			if err := codec.UnmarshalDelta(damage(random, delta), from, decoded); err != nil {
				require.ErrorIs(t, err, wire.ErrData)
			}
			require.NoError(t, codec.UnmarshalDelta(delta, from, decoded))
			sameAs(decoded, "through a delta")
		}
		base = v
	}
}

// ExactLaws checks copies, hashes, differences and snapshots on random values of T.
// It reports false if T has a lossy tag, and so cannot be a state.
func ExactLaws[T any](t *testing.T, seed uint64) bool {
	exact, err := wire.ExactFor[T]()
	if err != nil {
		require.ErrorContains(t, err, "rounds the value")
		return false
	}
	hash := func(v *T) uint64 {
		sum, err := exact.Hash(v)
		require.NoError(t, err)
		return sum
	}
	var copied, restored, received T
	for round := range uint64(rounds) {
		v := Value[T](seed+round, true)
		_, differs := exact.Diff(v, &copied)
		require.Equal(t, differs, hash(v) != hash(&copied), "round %d", round)

		snapshot, err := exact.Append(nil, v)
		require.NoError(t, err)
		require.NoError(t, exact.Unmarshal(snapshot, &received))
		require.NoError(t, exact.Copy(&copied, v))
		require.NoError(t, exact.Restore(&restored, v))
		for _, other := range []*T{&received, &copied, &restored} {
			again, err := exact.Append(nil, other)
			require.NoError(t, err)
			require.Equal(t, snapshot, again, "round %d", round)
			require.Equal(t, hash(v), hash(other), "round %d", round)
		}
		all, err := wire.ExactFor[[4]*T]()
		require.NoError(t, err)
		require.NoError(t, all.CheckSharing(&[4]*T{v, &received, &copied, &restored}))
	}
	return true
}
