// Package chess shows a custom codec: a chess board, with colours, in about 19 bytes.
package chess

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/instep-netcode/instep/wire"
)

// Board holds a FEN letter (PNBRQK for White, pnbrqk for Black) or 0 for each square from a8 to h1.
type Board [64]byte

// Position is a board, and how many pawns, knights, bishops, rooks and queens each side has lost.
type Position struct {
	Board    Board
	Captured [2][5]uint8 `wire:"range=0..10,mix"`
}

// A prefix code, read from the lowest bit, gives the commonest piece the fewest bits.
var codes = [...]struct {
	letter byte
	code   uint64
	bits   int
}{{'P', 0b0, 1}, {'N', 0b001, 3}, {'B', 0b011, 3}, {'R', 0b101, 3}, {'Q', 0b0111, 4}, {'K', 0b1111, 4}}

const black = 'a' - 'A'

// EncodeWire writes which squares are occupied, then the colour and code of each piece.
// The largest legal board, with twelve pawns promoted to queens, takes 192 bits.
func (b *Board) EncodeWire(w *wire.Writer) error {
	for _, piece := range b {
		w.Bool(piece != 0)
	}
	for square, piece := range b {
		if piece == 0 {
			continue
		}
		kind := strings.IndexByte("PNBRQK", piece&^black)
		if kind < 0 {
			return fmt.Errorf("square %d holds %q, which is not a piece", square, piece)
		}
		w.Bool(piece&black != 0)
		w.Uint(codes[kind].code, codes[kind].bits)
	}
	return nil
}

// DecodeWire is the reverse of EncodeWire.
func (b *Board) DecodeWire(r *wire.Reader) error {
	*b = Board{}
	for occupied := r.Uint(64); occupied != 0; occupied &= occupied - 1 {
		colour := byte(r.Uint(1)) * black
		var code uint64
		var read int
		for _, c := range codes {
			code |= r.Uint(c.bits-read) << read
			if read = c.bits; code == c.code {
				b[bits.TrailingZeros64(occupied)] = c.letter + colour
				break
			}
		}
	}
	return nil
}

// Parse reads the board from the start of a FEN line.
func Parse(fen string) (b Board, err error) {
	placement, _, _ := strings.Cut(strings.TrimSpace(fen), " ")
	var squares []byte
	for _, c := range []byte(strings.ReplaceAll(placement, "/", "")) {
		if c >= '1' && c <= '8' {
			squares = append(squares, make([]byte, c-'0')...)
		} else {
			squares = append(squares, c)
		}
	}
	if len(squares) != len(b) {
		return b, fmt.Errorf("%q has %d squares, not 64", placement, len(squares))
	}
	return Board(squares), nil
}
