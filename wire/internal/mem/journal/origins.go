package journal

import "github.com/instep-netcode/instep/wire/internal/address"

// Origins says from which memory the parts of a readable copy were made. The zero value is for a live state.
type Origins struct {
	indexes *address.Table // by the address of the copy
	objects []object
}

// Origins returns the origins of the root and of each pointer's and slice's target in a readable copy. They
// are valid until the recorder's next use.
func (r *Recorder) Origins(j *Journal) Origins {
	r.seen.Reset()
	for i := range j.objects {
		k := address.Key{Address: uintptr(j.objects[i].contents)}
		r.seen.Set(r.seen.Find(k), k, i)
	}
	return Origins{&r.seen, j.objects}
}

// Of returns the address and capacity that an array had in the live state. One that is no copy keeps its own.
func (o Origins) Of(start uintptr, capacity int) (uintptr, int) {
	if o.indexes == nil {
		return start, capacity
	}
	if i, found := o.indexes.Find(address.Key{Address: start}).Index(); found {
		return uintptr(o.objects[i].address), o.objects[i].capacity
	}
	return start, capacity
}
