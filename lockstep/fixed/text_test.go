package fixed_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep/fixed"
)

func TestEveryNumSurvivesText(t *testing.T) {
	for four := range sample {
		got, err := fixed.Parse(four[0].String())
		require.NoError(t, err)
		require.Equal(t, four[0], got)
	}
}

func TestParse(t *testing.T) {
	for text, want := range map[string]fixed.Num{
		"270": 270 * fixed.One, " +1.5\r\n": 3 * fixed.Half, ".5": fixed.Half, "010": 10 * fixed.One, "-25E-1": -5 * fixed.Half,
		"1e-999999999": 0, "-0.00000762939453125": -1, "0.00000762939453124999999999": 0,
	} {
		got, err := fixed.Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "1,5", "1/2", "NaN", "Inf", "0x1p2", "1_0", "1e", "--1", strings.Repeat("0", 2000)} {
		_, err := fixed.Parse(text)
		assert.ErrorIs(t, err, strconv.ErrSyntax, text)
	}
	for _, text := range []string{"140737488355328", "-1e15", "1e999999999"} {
		_, err := fixed.Parse(text)
		assert.ErrorIs(t, err, strconv.ErrRange, text)
	}
}

func TestJSONHoldsDecimals(t *testing.T) {
	type tuning struct {
		Gravity fixed.Vec
		Curve   map[fixed.Num]fixed.Num
	}
	const text = `{"Gravity":{"X":0,"Y":-9.8},"Curve":{"0.5":270}}`
	want := tuning{fixed.Vec{Y: fixed.FromFloat(-9.8)}, map[fixed.Num]fixed.Num{fixed.Half: fixed.Int(270)}}
	written, err := json.Marshal(want)
	require.NoError(t, err)
	assert.JSONEq(t, text, string(written))
	var got tuning
	require.NoError(t, json.Unmarshal([]byte(text), &got))
	require.NoError(t, json.Unmarshal([]byte(`{"Gravity":{"Y":null}}`), &got))
	require.ErrorIs(t, json.Unmarshal([]byte(`{"Gravity":{"Y":true}}`), &got), strconv.ErrSyntax)
	assert.Equal(t, want, got)
}

func TestFmtScansWhatItPrints(t *testing.T) {
	want := fixed.Vec{X: -3 * fixed.Half, Y: 7}
	var got fixed.Vec
	var steps fixed.Num
	_, err := fmt.Sscanf(fmt.Sprintf("%v %d!", want, fixed.One), "(%v, %v) %d!", &got.X, &got.Y, &steps)
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.Equal(t, fixed.One, steps)
}

func FuzzParse(f *testing.F) {
	f.Add("-12.5e-1")
	f.Fuzz(func(t *testing.T, text string) {
		if n, err := fixed.Parse(text); err == nil {
			again, err := fixed.Parse(n.String())
			require.NoError(t, err)
			require.Equal(t, n, again)
		}
	})
}
