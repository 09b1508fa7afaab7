package wire

import "github.com/instep-netcode/instep/wire/internal/mem"

// ASCII writes s at 7 bits a character, with no length, and reports whether it is all ASCII.
func (w *Writer) ASCII(s string) bool {
	var seen byte
	for len(s) > 0 {
		var word uint64
		n := min(len(s), 9)
		for i := range n {
			seen |= s[i]
			word |= uint64(s[i]) << (7 * i & 63)
		}
		w.Uint(word, 7*n)
		s = s[n:]
	}
	return seen < 0x80
}

// ASCII reads n characters of 7 bits. It allocates nothing if the data is too short.
func (r *Reader) ASCII(n uint64) string {
	if !r.holds(n, 7) {
		return ""
	}
	text := make([]byte, n)
	for rest := text; len(rest) > 0; {
		chunk := rest[:min(len(rest), 9)]
		word := r.Uint(7 * len(chunk))
		for i := range chunk {
			chunk[i], word = byte(word&0x7f), word>>7
		}
		rest = rest[len(chunk):]
	}
	return mem.String(text)
}
