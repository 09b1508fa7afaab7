package rtc

import (
	"encoding/json"
	"fmt"
	"regexp"
)

// A signal is one JSON object. The offerer numbers each offer at random, and
// all that belongs to that attempt repeats the number.
//
//	offer      attempt, connection, text (SDP)   a known connection means an ICE restart
//	answer     attempt, text (SDP)
//	candidate  attempt, text                     either way, perhaps before its description
//	complaint  attempt                           the answerer's end is down, and it wants a probe
//	wish       attempt                           the answerer's end is relayed, and it would try for better
//	probe      attempt                           the offerer thinks of trying again
//	report     attempt, connection, up           answers a probe with what the answerer holds
type signal struct {
	Kind       kind   `json:"kind"`
	Attempt    uint32 `json:"attempt"`
	Connection uint32 `json:"connection,omitempty"`
	Text       string `json:"text,omitempty"`
	Up         bool   `json:"up,omitempty"`
}

type kind string

const (
	offer     kind = "offer"
	answer    kind = "answer"
	candidate kind = "candidate"
	complaint kind = "complaint"
	wish      kind = "wish"
	probe     kind = "probe"
	report    kind = "report"
)

const maxSignal = 16 << 10

// decodeSignal reads a signal that came to the offerer, or to the answerer.
func decodeSignal(data []byte, offerer bool) (s signal, err error) {
	if len(data) > maxSignal {
		return s, fmt.Errorf("%w: %d bytes is over the limit of %d", ErrSignal, len(data), maxSignal)
	}
	if err := json.Unmarshal(data, &s); err != nil {
		return s, fmt.Errorf("%w: %w", ErrSignal, err)
	}
	switch {
	case s.Attempt == 0 || s.Kind == offer && s.Connection == 0:
		return s, fmt.Errorf("%w: it has no number", ErrSignal)
	case s.Kind == candidate,
		offerer && (s.Kind == answer || s.Kind == complaint || s.Kind == wish || s.Kind == report),
		!offerer && (s.Kind == offer || s.Kind == probe):
		return s, nil
	}
	return s, fmt.Errorf("%w: this end takes no %.20q; exactly one end must be the Offerer", ErrSignal, s.Kind)
}

// A relay candidate also names the address behind it, which ICE does not need.
var relatedAddress = regexp.MustCompile(`raddr \S+ rport \d+`)

func (s signal) encode() []byte {
	s.Text = relatedAddress.ReplaceAllLiteralString(s.Text, "raddr 0.0.0.0 rport 9")
	data, _ := json.Marshal(s) // strings and numbers cannot fail
	return data
}
