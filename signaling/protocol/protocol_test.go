package protocol_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/signaling/protocol"
)

var room = protocol.Room{
	Code: "K7QXM4T", Settings: protocol.Settings{Players: 2, Spectators: 32, Public: true, Details: "rink"}, Waiting: true,
	Members: []protocol.Member{{ID: 1, Name: "Ann", Seats: 1, Away: true, Resumes: 2}, {ID: 9}},
}

const roomJSON = `{"code":"K7QXM4T","players":2,"spectators":32,"public":true,"details":"rink","waiting":true,` +
	`"members":[{"id":1,"name":"Ann","seats":1,"away":true,"resumes":2},{"id":9}]}`

// vectors pin version 1: deployed games and servers depend on these bytes.
var vectors = map[string][]byte{
	"\x01" + `{"version":1,"game":"hockey","code":"K7QXM4T","create":true,"name":"Ann","seats":1,"password":"p","key":"k","credential":"c","settings":{"players":2,"spectators":0}}`: protocol.Encode(protocol.Hello{
		Version: 1, Game: "hockey", Code: "K7QXM4T", Create: true, Name: "Ann", Seats: 1, Password: "p", Key: "k", Credential: "c",
		Settings: protocol.Settings{Players: 2},
	}),
	"\x01" + `{"version":1,"game":"","list":true,"token":"t","quick":true,"settings":{"players":0,"spectators":0},"room":` + roomJSON + `}`: protocol.Encode(protocol.Hello{
		Version: 1, List: true, Token: "t", Quick: true, Room: &room,
	}),
	"\x02" + `{"self":9,"room":` + roomJSON + `,"pass":{"token":"t"}}`: protocol.Encode(protocol.Welcome{Self: 9, Room: room, Pass: protocol.Pass{Token: "t"}}),
	"\x03" + `{"rooms":[{"code":"A","host":"Ann","players":1,"capacity":2,"spectators":3,"locked":true,"details":"d"}]}`: protocol.Encode(protocol.Listings{
		Rooms: []protocol.Listing{{Code: "A", Host: "Ann", Players: 1, Capacity: 2, Spectators: 3, Locked: true, Details: "d"}},
	}),
	"\x04" + `{"code":"full","reason":"no place"}`: protocol.Encode(protocol.ErrFull.Because("no place")),
	"\x05" + roomJSON: protocol.Encode(room),
	"\x06" + `{"token":"t","ice":[{"urls":["turn:{host}:1"],"username":"u","credential":"c"}]}`: protocol.Encode(protocol.Pass{
		Token: "t", ICE: []protocol.ICEServer{{URLs: []string{"turn:" + protocol.SameHost + ":1"}, Username: "u", Credential: "c"}},
	}),
	"\x07" + `{"details":"","public":false}`: protocol.Encode(protocol.Update{Details: new(""), Public: new(false)}),
	"\x08\x00\x00\x01\x02sdp":                protocol.EncodeData(protocol.KindSignal, 258, []byte("sdp")),
	"\x09\xff\xff\xff\xff":                   protocol.EncodeData(protocol.KindDatagram, 1<<32-1, nil),
	"\x0a":                                   {byte(protocol.KindPing)},
	"\x0b":                                   {byte(protocol.KindPong)},
	"\x07" + `{"waiting":true,"mergeable":false,"host":9,"kick":[4],"ban":["bo"]}`: protocol.Encode(protocol.Update{
		Waiting: new(true), Mergeable: new(false), Host: 9, Kick: []protocol.MemberID{4}, Ban: []string{"bo"},
	}),
	"\x0d" + `{"room":{"code":"A","players":0,"spectators":0,"quick":true,"mergeable":true,"creator":7,"host":9,"members":null},` +
		`"members":[{"id":9,"identity":"bo","kicked":true}],"left":[7]}`: protocol.Encode(protocol.Change{
		Room:    &protocol.Room{Code: "A", Quick: true, Mergeable: true, Creator: 7, Host: 9},
		Members: []protocol.Member{{ID: 9, Identity: "bo", Kicked: true}}, Left: []protocol.MemberID{7},
	}),
	"\x0c": {byte(protocol.KindGoodbye)},
}

func encode(m protocol.Message) []byte {
	if m.Kind == protocol.KindSignal || m.Kind == protocol.KindDatagram {
		return protocol.EncodeData(m.Kind, m.Member, m.Data)
	}
	body := map[protocol.Kind]protocol.Body{
		protocol.KindHello: m.Hello, protocol.KindWelcome: m.Welcome, protocol.KindListings: m.Listings, protocol.KindRefusal: m.Refusal,
		protocol.KindRoom: m.Room, protocol.KindPass: m.Pass, protocol.KindUpdate: m.Update, protocol.KindChange: m.Change,
	}[m.Kind]
	if body == nil {
		return []byte{byte(m.Kind)}
	}
	return protocol.Encode(body)
}

func TestVectors(t *testing.T) {
	for want, frame := range vectors {
		assert.Equal(t, want, string(frame))
		m, err := protocol.Decode([]byte(want))
		require.NoError(t, err)
		assert.Equal(t, want, string(encode(m)))
	}
}

// A client that could not say this hello could never resume. The token has the
// longest names and identity, and all the bans that a room keeps.
func TestLargestHelloFitsAFrame(t *testing.T) {
	worst := func(n int) string { return strings.Repeat("<", n) } // JSON writes each as six bytes
	settings := protocol.Settings{Players: protocol.MaxPlayers, Details: worst(protocol.MaxDetails)}
	hello := protocol.Hello{
		Version: protocol.Version, Game: worst(protocol.MaxName), Name: worst(protocol.MaxName), Token: strings.Repeat("t", 8000),
		Key: strings.Repeat("k", 22), Process: strings.Repeat("p", 22), Credential: worst(protocol.MaxCredential),
		Settings: protocol.Settings{Players: protocol.MaxPlayers}, Room: &protocol.Room{Settings: settings},
	}
	// Above a small room, the client leaves the names out.
	for members, name := range map[protocol.MemberID]string{protocol.SmallRoom: hello.Name, protocol.MaxPlayers + protocol.MaxDedicatedSpectators + 1: ""} {
		hello.Room.Members = nil
		for i := range members {
			hello.Room.Members = append(hello.Room.Members, protocol.Member{ID: 1<<31 + i, Name: name, Seats: 1, Kicked: true, Resumes: 1 << 20})
		}
		require.NoError(t, hello.Clean())
		assert.LessOrEqual(t, len(protocol.Encode(hello)), protocol.MaxClientFrame)
	}
}

func TestTheLargestUpdateFitsAFrame(t *testing.T) {
	update := protocol.Update{Details: new(strings.Repeat("\x01", protocol.MaxDetails))}
	for range protocol.MaxKicks {
		update.Kick = append(update.Kick, 1<<31)
		update.Ban = append(update.Ban, strings.Repeat("\x01", protocol.MaxIdentity))
	}
	require.NoError(t, update.Check())
	assert.LessOrEqual(t, len(protocol.Encode(update)), protocol.MaxClientFrame)
}

func TestAChangeLeadsFromOneRoomToTheOther(t *testing.T) {
	const seed = 14
	random := rand.New(rand.NewPCG(seed, 0))
	flip := func() bool { return random.IntN(8) == 0 }
	anyRoom := func() protocol.Room {
		room := protocol.Room{Waiting: flip(), Quick: flip(), Mergeable: flip(), Members: []protocol.Member{}}
		room.Public, room.Code = flip(), fmt.Sprint(flip())
		room.Host, room.Creator = protocol.MemberID(random.IntN(9)/8), protocol.MemberID(random.IntN(9)/8)
		for id := range protocol.MemberID(6) {
			if !flip() {
				room.Members = append(room.Members, protocol.Member{ID: id + 1, Away: flip()})
			}
		}
		return room
	}
	for range 1000 {
		before, after := anyRoom(), anyRoom()
		kept := slices.Clone(before.Members)
		require.Equal(t, after, protocol.Diff(before, after).Apply(before), "seed %d", seed)
		require.Equal(t, kept, before.Members, "seed %d", seed)
	}
}

func FuzzDecode(f *testing.F) {
	for _, frame := range vectors {
		f.Add(frame)
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		m, err := protocol.Decode(frame)
		if err != nil {
			_, explained := errors.AsType[*protocol.Refusal](err)
			require.True(t, explained)
			return
		}
		cleaned := m.Hello != nil && m.Hello.Clean() == nil
		canonical := encode(m)
		again, err := protocol.Decode(canonical)
		require.NoError(t, err)
		if cleaned {
			require.NoError(t, again.Hello.Clean(), "the server accepts what the client has cleaned")
		}
		require.Equal(t, canonical, encode(again))
	})
}

func ExampleDecode() {
	m, err := protocol.Decode(protocol.EncodeData(protocol.KindSignal, 7, []byte("an offer")))
	fmt.Println(m.Member, string(m.Data), err)
	// Output: 7 an offer <nil>
}
