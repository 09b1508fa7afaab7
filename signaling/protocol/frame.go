// Package protocol defines the messages that pass between a signaling client
// and its server. Games use package signaling instead.
//
// Each message is one binary WebSocket message, a frame:
//
//	kind (1 byte)                                 Ping, Pong, Goodbye
//	kind (1 byte)  member (4, big-endian)  data   Signal, Datagram
//	kind (1 byte)  JSON                           all others
//
// The member is the receiver on the way to the server, and the sender on the
// way from it.
package protocol

import (
	"encoding/binary"
	"encoding/json"
)

// Version is the protocol's version. A server refuses any other.
const Version = 1

// Size limits, in bytes.
const (
	MaxDatagram    = 1300     // the data of a Datagram
	MaxSignal      = 16 << 10 // the data of a Signal
	MaxClientFrame = 64 << 10 // any frame from a client
	MaxServerFrame = 1 << 20  // any frame from a server
)

// Kind is the first byte of a frame.
type Kind byte

// The kinds of frame. Those with a JSON body are named for its type.
const (
	KindHello    Kind = iota + 1 // the client's first frame
	KindWelcome                  // answers Hello
	KindListings                 // answers a Hello that asks for the list
	KindRefusal                  // the server's last frame
	KindRoom                     // the whole room, after each change
	KindPass                     // replaces the last Pass
	KindUpdate                   // asks for a change of the room
	KindSignal                   // to or from one member
	KindDatagram                 // to or from one member, lossy
	KindPing                     // either way; asks for a Pong
	KindPong
	KindGoodbye // gives up the client's place
	KindChange  // what has changed in the room, in place of KindRoom
)

const dataHeader = 5

// Message is a decoded frame. Kind says which of the other fields are set.
type Message struct {
	Kind Kind

	Member MemberID // Signal and Datagram
	Data   []byte   // Signal and Datagram; part of the decoded frame

	Hello    *Hello
	Welcome  *Welcome
	Listings *Listings
	Refusal  *Refusal
	Room     *Room
	Pass     *Pass
	Update   *Update
	Change   *Change
}

// Body is a message that travels as JSON.
type Body interface{ kind() Kind }

func (Hello) kind() Kind    { return KindHello }
func (Welcome) kind() Kind  { return KindWelcome }
func (Listings) kind() Kind { return KindListings }
func (Refusal) kind() Kind  { return KindRefusal }
func (Room) kind() Kind     { return KindRoom }
func (Pass) kind() Kind     { return KindPass }
func (Update) kind() Kind   { return KindUpdate }
func (Change) kind() Kind   { return KindChange }

// Encode returns the frame for body.
func Encode(body Body) []byte {
	text, err := json.Marshal(body)
	if err != nil {
		panic(err) // bodies hold only strings, numbers and booleans
	}
	return append([]byte{byte(body.kind())}, text...)
}

// EncodeData returns a Signal or Datagram frame.
func EncodeData(kind Kind, member MemberID, data []byte) []byte {
	frame := make([]byte, dataHeader+len(data))
	frame[0] = byte(kind)
	Readdress(frame, member)
	copy(frame[dataHeader:], data)
	return frame
}

// Readdress replaces the member in a Signal or Datagram frame.
func Readdress(frame []byte, member MemberID) {
	binary.BigEndian.PutUint32(frame[1:], uint32(member))
}

// Decode reads one frame. Its error is a [*Refusal], ready to be sent back.
func Decode(frame []byte) (m Message, err error) {
	if len(frame) == 0 {
		return m, ErrProtocol.Because("a message was empty")
	}
	m.Kind = Kind(frame[0])
	switch body := frame[1:]; m.Kind {
	case KindSignal, KindDatagram:
		if len(frame) < dataHeader {
			return m, ErrProtocol.Because("a signal or datagram named no member")
		}
		m.Member, m.Data = MemberID(binary.BigEndian.Uint32(body)), frame[dataHeader:]
		err = CheckData(m.Kind, m.Data)
	case KindPing, KindPong, KindGoodbye:
		if len(body) > 0 {
			err = ErrProtocol.Because("a message of kind %d had a body", m.Kind)
		}
	case KindHello:
		m.Hello, err = decodeJSON[Hello](body)
	case KindWelcome:
		m.Welcome, err = decodeJSON[Welcome](body)
	case KindListings:
		m.Listings, err = decodeJSON[Listings](body)
	case KindRefusal:
		m.Refusal, err = decodeJSON[Refusal](body)
	case KindRoom:
		m.Room, err = decodeJSON[Room](body)
	case KindPass:
		m.Pass, err = decodeJSON[Pass](body)
	case KindUpdate:
		m.Update, err = decodeJSON[Update](body)
	case KindChange:
		m.Change, err = decodeJSON[Change](body)
	default:
		err = ErrProtocol.Because("a message was of unknown kind %d; both ends must speak Instep signaling version %d", m.Kind, Version)
	}
	return m, err
}

// CheckData refuses the data of a Signal or Datagram if it is too long.
func CheckData(kind Kind, data []byte) error {
	name, limit := "signal", MaxSignal
	if kind == KindDatagram {
		name, limit = "datagram", MaxDatagram
	}
	if len(data) > limit {
		return ErrTooLarge.Because("a %s of %d bytes is over the limit of %d; send it in pieces", name, len(data), limit)
	}
	return nil
}

func decodeJSON[B Body](text []byte) (*B, error) {
	body := new(B)
	if json.Unmarshal(text, body) != nil {
		// The parser's own error may quote the text, which may hold a password.
		return nil, ErrProtocol.Because("a message of kind %d was not the JSON expected", (*body).kind())
	}
	return body, nil
}
