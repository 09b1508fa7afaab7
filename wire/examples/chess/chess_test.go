package chess_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire"
	"github.com/instep-netcode/instep/wire/examples/chess"
)

func Example() {
	board, _ := chess.Parse("rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR")
	codec, _ := wire.CodecFor[chess.Position]()
	report, _ := codec.Report(&chess.Position{Board: board})
	fmt.Println(report[0].Bits, "bits for the board, and", report[1].Bits, "for the captured pieces")
	// Output: 164 bits for the board, and 35 for the captured pieces
}

func TestTheLargestLegalBoardTakes192Bits(t *testing.T) {
	board, err := chess.Parse("rnbqkbnr/qqqqqq2/8/8/8/8/QQQQQQ2/RNBQKBNR w - - 0 1")
	require.NoError(t, err)
	var w wire.Writer
	require.NoError(t, board.EncodeWire(&w))
	assert.Equal(t, 192, w.Len())
	var got chess.Board
	require.NoError(t, wire.Unmarshal(w.Bytes(), &got))
	assert.Equal(t, board, got)
	assert.ErrorIs(t, wire.Unmarshal(w.Bytes()[:23], &got), wire.ErrData)
}

func TestBadBoards(t *testing.T) {
	_, err := wire.Marshal(&chess.Position{Board: chess.Board{5: 'x'}})
	assert.ErrorContains(t, err, "Position.Board: square 5")
	_, err = chess.Parse("8/8")
	assert.ErrorContains(t, err, "16 squares")
}
