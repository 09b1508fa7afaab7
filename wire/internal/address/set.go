package address

const pageBits = 4096

type page [pageBits / 64]uint64

// A bitmap holds only the pages in which a bit is set. Objects lie close together, so it stays in the
// processor's cache where a table with a slot for each object would not.
type bitmap struct {
	indexes Table
	pages   []page
}

func (b *bitmap) reset() {
	b.indexes.Reset()
	b.pages = b.pages[:0]
}

func pageKey(bit uintptr, kind uint32) Key { return Key{bit/pageBits + 1, kind} }

// add fills an empty slot with a new page, and returns its index.
func (b *bitmap) add(s *Slot, k Key) int {
	b.indexes.Set(s, k, len(b.pages))
	b.pages = append(b.pages, page{})
	return len(b.pages) - 1
}

// A Set holds keys whose kinds are below 1<<29. It must be Reset before its first use.
type Set struct{ bitmap bitmap }

// Reset empties the set.
func (s *Set) Reset() { s.bitmap.reset() }

// split gives each 8 bytes one bit. The rare address that is not a multiple of 8 counts as another kind.
func (k Key) split() (bit uintptr, kind uint32) { return k.Address / 8, k.Kind*8 + uint32(k.Address%8) }

// Add adds a key, and reports whether it is new.
func (s *Set) Add(k Key) bool {
	bit, kind := k.split()
	slot := s.bitmap.indexes.Find(pageKey(bit, kind))
	i, found := slot.Index()
	if !found {
		i = s.bitmap.add(slot, pageKey(bit, kind))
	}
	word, mask := &s.bitmap.pages[i][bit%pageBits/64], uint64(1)<<(bit%64)
	isNew := *word&mask == 0
	*word |= mask
	return isNew
}

// Remove removes a key, and reports whether the set held it.
func (s *Set) Remove(k Key) bool {
	bit, kind := k.split()
	i, found := s.bitmap.indexes.Find(pageKey(bit, kind)).Index()
	if !found {
		return false
	}
	word, mask := &s.bitmap.pages[i][bit%pageBits/64], uint64(1)<<(bit%64)
	held := *word&mask != 0
	*word &^= mask
	return held
}

// Has reports whether the set holds a key.
func (s *Set) Has(k Key) bool {
	bit, kind := k.split()
	i, found := s.bitmap.indexes.Find(pageKey(bit, kind)).Index()
	return found && s.bitmap.pages[i][bit%pageBits/64]>>(bit%64)&1 != 0
}

// Ranges is a set of bytes, which takes a bit for each. It must be Reset before its first use.
type Ranges struct{ bitmap bitmap }

// Reset empties the set.
func (r *Ranges) Reset() { r.bitmap.reset() }

// Add adds size bytes from start, and reports whether all are new. If not, it may have added only some.
func (r *Ranges) Add(start, size uintptr) bool {
	for size > 0 {
		slot := r.bitmap.indexes.Find(pageKey(start, 0))
		i, found := slot.Index()
		if !found {
			i = r.bitmap.add(slot, pageKey(start, 0))
		}
		count := min(size, 64-start%64)
		word, mask := &r.bitmap.pages[i][start%pageBits/64], ^uint64(0)>>(64-count)<<(start%64)
		if *word&mask != 0 {
			return false
		}
		*word |= mask
		start, size = start+count, size-count
	}
	return true
}
