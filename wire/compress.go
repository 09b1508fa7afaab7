package wire

import (
	"bytes"
	"compress/flate"
	"io"
	"math"
	"sync"

	"github.com/instep-netcode/instep/wire/internal/fault"
)

// The first byte of what Compress gives.
const (
	keptAsIs = 0
	deflated = 1
)

// Making either of these costs far more than a small message does.
var (
	deflaters      = newDeflaters(flate.DefaultCompression)
	quickDeflaters = newDeflaters(flate.BestSpeed)
	inflaters      = sync.Pool{New: func() any { return flate.NewReader(bytes.NewReader(nil)) }}
)

func newDeflaters(level int) *sync.Pool {
	return &sync.Pool{New: func() any {
		w, _ := flate.NewWriter(nil, level) // fails only on a bad level
		return w
	}}
}

// Compress appends data in DEFLATE form if that is smaller, and otherwise as it is, behind
// one byte that says which. dst and data must not overlap. It pays for text and for large
// repetitive values: small packed messages do not shrink.
func Compress(dst, data []byte) []byte {
	out := bytes.NewBuffer(append(dst, deflated))
	// Past this size the usual level would hold a game up for frames. The quick one is five times as fast.
	const large = 256 << 10
	pool := deflaters
	if len(data) > large {
		pool = quickDeflaters
	}
	deflater := pool.Get().(*flate.Writer)
	deflater.Reset(out)
	_, _ = deflater.Write(data) // a bytes.Buffer never fails
	deflater.Close()
	packed := out.Bytes()
	*out = bytes.Buffer{} // the pool must not keep it alive
	pool.Put(deflater)
	if len(packed)-len(dst) <= len(data) {
		return packed
	}
	return append(append(packed[:len(dst)], keptAsIs), data...)
}

// Decompress appends what [Compress] was given. If that is over limit bytes, it stops
// there with an error.
func Decompress(dst, data []byte, limit int) ([]byte, error) {
	if len(data) == 0 || data[0] > deflated {
		return dst, fault.New(ErrData, "the data did not come from wire.Compress")
	}
	in := bytes.NewReader(data[1:])
	source := io.Reader(in)
	if data[0] == deflated {
		source = inflaters.Get().(io.Reader)
		defer inflaters.Put(source)
		_ = source.(flate.Resetter).Reset(in, nil)
	}
	out := bytes.NewBuffer(dst)
	size, err := out.ReadFrom(io.LimitReader(source, min(int64(limit), math.MaxInt64-1)+1))
	switch {
	case err != nil:
		return dst, fault.Wrap(ErrData, err)
	case size > int64(limit):
		return dst, fault.New(ErrData, "the data expands past the limit of %d bytes", limit)
	case in.Len() > 0:
		return dst, fault.Wrap(ErrData, failures[leftOver])
	}
	return out.Bytes(), nil
}
