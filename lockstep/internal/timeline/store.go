package timeline

import "slices"

// minStates is what a rollback needs: a confirmed state, the previous frame's, one between them, and
// one that was checked.
const minStates = 4

type saved[W any] struct {
	frame int
	check bool
	state *W
}

// A store keeps at most limit saved states, and reuses their memory.
type store[W any] struct {
	recent  []saved[W] // in frame order; the first is confirmed
	checked []saved[W] // older ones, kept to explain a desync and to return to after a cut
	free    []*W

	allocated, limit     int
	spacing, keepChecked int
	leastSpacing         int
	final                int // the newest checked state up to this frame is kept, however old
}

func (s *store[W]) setLimits(states, window, keepChecked int) {
	s.limit, s.spacing, s.keepChecked = states, 1, keepChecked
	if states > 0 {
		s.limit = max(states, minStates)
		s.spacing = max(1, s.leastSpacing, window/(s.limit-minStates+1))
	}
	// A state that has grown must give memory back.
	for s.allocated > s.limit {
		if len(s.free) == 0 {
			s.evict()
		}
		s.free = slices.Delete(s.free, len(s.free)-1, len(s.free))
		s.allocated--
	}
}

func (s *store[W]) clear() {
	s.release(&s.recent, 0, len(s.recent))
	s.release(&s.checked, 0, len(s.checked))
}

func (s *store[W]) release(list *[]saved[W], from, to int) {
	for _, gone := range (*list)[from:to] {
		s.free = append(s.free, gone.state)
	}
	*list = slices.Delete(*list, from, to)
}

func (s *store[W]) at(frame int) *W {
	for _, list := range [...][]saved[W]{s.recent, s.checked} {
		for i := len(list) - 1; i >= 0 && list[i].frame >= frame; i-- {
			if list[i].frame == frame {
				return list[i].state
			}
		}
	}
	return nil
}

func (s *store[W]) isDue(frame int) bool {
	return len(s.recent) == 0 || frame-s.recent[len(s.recent)-1].frame >= s.spacing
}

// wants reports whether states are kept at all, and the frame's is not kept already.
func (s *store[W]) wants(frame int) bool {
	n := len(s.recent)
	return s.limit > 0 && (n == 0 || s.recent[n-1].frame != frame)
}

// makeRoom frees one state, which is a new one while the limit allows.
func (s *store[W]) makeRoom(game Game[W]) {
	if s.allocated >= s.limit {
		s.evict()
		return
	}
	s.free = append(s.free, game.New())
	s.allocated++
}

// add returns the state to fill for the frame. One must be free.
func (s *store[W]) add(frame int, check bool) *W {
	w := s.free[len(s.free)-1]
	s.free = s.free[:len(s.free)-1]
	s.recent = append(s.recent, saved[W]{frame, check, w})
	return w
}

// evict frees the state that will be missed least: an old checked one, or else the recent one whose
// neighbours are closest, sparing those still to be checked.
func (s *store[W]) evict() {
	if len(s.checked) > 1 || len(s.recent) < 3 {
		oldest := min(s.spareChecked(), len(s.checked)-1)
		s.release(&s.checked, oldest, oldest+1)
		return
	}
	const spare = 1 << 20
	victim, least := 0, 2*spare
	for i := 1; i < len(s.recent); i++ {
		next := s.recent[i].frame + 1
		if i+1 < len(s.recent) {
			next = s.recent[i+1].frame
		}
		cost := min(next-s.recent[i-1].frame, spare-1)
		if s.recent[i].check {
			cost += spare
		}
		if cost < least {
			victim, least = i, cost
		}
	}
	s.release(&s.recent, victim, victim+1)
}

// rewind drops the states after the frame, which must not precede the first, and returns the newest left.
func (s *store[W]) rewind(frame int) saved[W] {
	n := len(s.recent)
	for s.recent[n-1].frame > frame {
		n--
	}
	s.release(&s.recent, n, len(s.recent))
	return s.recent[n-1]
}

// advance keeps one state at or before the confirmed frame, and all after it.
func (s *store[W]) advance(confirmed int) {
	n := 0
	for ; n+1 < len(s.recent) && s.recent[n+1].frame <= confirmed; n++ {
		if old := s.recent[n]; old.check {
			s.checked = append(s.checked, old)
		} else {
			s.free = append(s.free, old.state)
		}
	}
	if n == 0 {
		return
	}
	s.recent = s.recent[:copy(s.recent, s.recent[n:])]
	if len(s.checked) == 0 || s.checked[0].frame >= confirmed-s.keepChecked {
		return
	}
	for i := s.spareChecked(); i < len(s.checked) && s.checked[i].frame < confirmed-s.keepChecked; i = s.spareChecked() {
		s.release(&s.checked, i, i+1)
	}
}

// spareChecked returns the index of the oldest checked state that is not the anchor.
func (s *store[W]) spareChecked() int {
	if len(s.checked) > 0 && s.anchor() == &s.checked[0] {
		return 1
	}
	return 0
}

// anchor returns the newest checked state that is final, or nil. One that is not checked is soon dropped,
// and the anchor would then move back to where the log has gone. So it serves only if no other is kept.
func (s *store[W]) anchor() *saved[W] {
	if len(s.recent) > 0 && s.recent[0].frame <= s.final && (s.recent[0].check || len(s.checked) == 0) {
		return &s.recent[0]
	}
	for i := len(s.checked) - 1; i >= 0; i-- {
		if s.checked[i].frame <= s.final {
			return &s.checked[i]
		}
	}
	return nil
}
