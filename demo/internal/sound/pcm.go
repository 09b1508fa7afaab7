//go:build js || desktop

package sound

import "encoding/binary"

// pcm returns the samples as both kinds of speaker take them.
func (s Sound) pcm() []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, s.samples()) // floats always encode
	return data
}
