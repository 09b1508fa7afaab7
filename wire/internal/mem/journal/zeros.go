package journal

import (
	"math"
	"unsafe"
)

// This file passes over the zeros at the end of a graph's arrays. Libraries reserve far more rows than a small
// game fills, and to see that memory is zero is quicker than to copy it and look for pointers in it.

// A zeroBlock is as many bytes as are tested at once. Go does not unroll loops, so the test is written out.
type zeroBlock [4][8]uint64

const zeroBlockSize = unsafe.Sizeof(zeroBlock{})

func anyBits(w *[8]uint64) uint64 { return w[0] | w[1] | w[2] | w[3] | w[4] | w[5] | w[6] | w[7] }

// zeroBlocksAtEnd counts the blocks of zeros that end some memory.
func zeroBlocksAtEnd(start unsafe.Pointer, size uintptr) (blocks uint16) {
	if (uintptr(start)+size)%wordSize != 0 { // some processors cannot read a word at such an address
		return 0
	}
	for size >= zeroBlockSize && blocks < math.MaxUint16 {
		size -= zeroBlockSize
		b := as[zeroBlock](unsafe.Add(start, size))
		if anyBits(&b[0])|anyBits(&b[1])|anyBits(&b[2])|anyBits(&b[3]) != 0 {
			break
		}
		blocks++
	}
	return blocks
}

// copied returns how many elements the contents hold: all but those that lie wholly in the zero blocks.
func (o *object) copied() int {
	if o.zeroBlocks == 0 {
		return o.count
	}
	return o.count - int(uintptr(o.zeroBlocks)*zeroBlockSize/o.plan.size)
}

func (o *object) copiedSize() uintptr { return uintptr(o.copied()) * o.plan.size }

// restoreWithZeros restores an object that has zero blocks. Only if those have been written does it need them.
func (o *object) restoreWithZeros(skipped bool) {
	if zeroBlocksAtEnd(o.address, o.size()) < o.zeroBlocks {
		o.fillInZeros()
		o.restoreRaw(skipped)
	} else if !equal(o.address, o.contents, o.copiedSize()) {
		o.restoreRaw(skipped)
	}
}

// fillInZeros completes the contents with the elements that the save left out.
func (o *object) fillInZeros() {
	clear(bytesAt(o.contents, o.size())[o.copiedSize():])
	o.zeroBlocks = 0
}
