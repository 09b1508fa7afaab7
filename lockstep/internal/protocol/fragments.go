package protocol

import "slices"

// A reassembler joins fragments. Each sender may have two messages under way, since a ballot's may cross
// a welcome or a decision. Past MaxFragmenters senders, the one that began first is forgotten.
type reassembler struct{ senders []*fragmentSender }

type fragmentSender struct {
	peer     PeerID
	messages [2]partialMessage // the one that got a fragment last comes first
}

type partialMessage struct {
	hash    uint64
	parts   [][]byte
	missing int
}

// add returns the message that the fragment completes, or nil.
func (r *reassembler) add(from PeerID, f *Fragment) ([]byte, Drop) {
	if f.Index > f.Last || len(f.Data) == 0 {
		return nil, Malformed
	}
	s := r.sender(from)
	if s.messages[0].hash != f.Hash {
		s.messages[0], s.messages[1] = s.messages[1], s.messages[0]
	}
	m := &s.messages[0]
	if m.hash != f.Hash || len(m.parts) != f.Last+1 {
		*m = partialMessage{f.Hash, make([][]byte, f.Last+1), f.Last + 1}
	}
	if m.parts[f.Index] == nil {
		m.parts[f.Index] = f.Data
		m.missing--
	}
	if m.missing > 0 {
		return nil, Kept
	}
	whole := slices.Concat(m.parts...)
	*m = partialMessage{}
	return whole, Kept
}

func (r *reassembler) sender(peer PeerID) *fragmentSender {
	if i := slices.IndexFunc(r.senders, func(s *fragmentSender) bool { return s.peer == peer }); i >= 0 {
		return r.senders[i]
	}
	if len(r.senders) == MaxFragmenters {
		r.senders = slices.Delete(r.senders, 0, 1)
	}
	s := &fragmentSender{peer: peer}
	r.senders = append(r.senders, s)
	return s
}
