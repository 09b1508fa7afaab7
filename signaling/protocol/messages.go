package protocol

// MemberID names a member within a room. It is never zero and never reused,
// and a later arrival has a higher one.
type MemberID uint32

// Creator is the id of the member that made the room.
const Creator MemberID = 1

// Member is one client in a room.
type Member struct {
	ID   MemberID `json:"id"`
	Name string   `json:"name,omitempty"`
	// Seats is how many players the member brings: 0 for a spectator.
	Seats int `json:"seats,omitempty"`
	// Away means that its socket is down and its place is being kept.
	Away bool `json:"away,omitempty"`
	// Resumes counts the times it has come back on a new socket.
	Resumes int `json:"resumes,omitempty"`
}

// Spectator reports whether the member came only to watch.
func (m Member) Spectator() bool { return m.Seats == 0 }

// Settings are what a room's creator chooses.
type Settings struct {
	// Players and Spectators are the room's capacity.
	Players    int `json:"players"`
	Spectators int `json:"spectators"`
	// Public rooms appear in their game's list.
	Public bool `json:"public,omitempty"`
	// Details is the game's own text about the room, such as its map.
	Details string `json:"details,omitempty"`
}

// Room is what every member knows of its room.
type Room struct {
	Code string `json:"code"`
	Settings
	// Waiting means that quick match still sends players here.
	Waiting bool `json:"waiting,omitempty"`
	// Members are in order of arrival, which is the order of their ids.
	Members []Member `json:"members"`
}

// Listing is a public room as outsiders see it.
type Listing struct {
	Code string `json:"code"`
	// Host is the name of the member who has been there longest.
	Host string `json:"host,omitempty"`
	// Players of Capacity are there now.
	Players    int `json:"players"`
	Capacity   int `json:"capacity"`
	Spectators int `json:"spectators"`
	// Locked rooms need a password.
	Locked  bool   `json:"locked,omitempty"`
	Details string `json:"details,omitempty"`
}

// Listings is a game's public list.
type Listings struct {
	Rooms []Listing `json:"rooms"`
}

// Hello says what a client wants. Failing List, Token and Quick, in that
// order, it joins the room with Code, or makes one if there is no code.
type Hello struct {
	Version int    `json:"version"`
	Game    string `json:"game"`

	List  bool   `json:"list,omitempty"`
	Token string `json:"token,omitempty"`
	Quick bool   `json:"quick,omitempty"`
	// Code, if empty, is taken from the URL's path.
	Code string `json:"code,omitempty"`
	// Create makes the room with Code if there is none, as ?create does.
	Create bool `json:"create,omitempty"`

	Name       string `json:"name,omitempty"`
	Seats      int    `json:"seats,omitempty"`
	Password   string `json:"password,omitempty"`
	Key        string `json:"key,omitempty"`
	Credential string `json:"credential,omitempty"`

	// Settings apply if this client makes the room.
	Settings Settings `json:"settings"`
	// Room goes with Token: the room as last seen, in case it must be rebuilt.
	Room *Room `json:"room,omitempty"`
}

// Welcome admits a client to a room.
type Welcome struct {
	Self MemberID `json:"self"`
	Room Room     `json:"room"`
	Pass Pass     `json:"pass"`
}

// Pass holds a member's secrets, which the server renews before they expire.
type Pass struct {
	// Token resumes the member's place.
	Token string      `json:"token"`
	ICE   []ICEServer `json:"ice,omitempty"`
}

// ICEServer is a STUN or TURN server, as WebRTC's configuration takes it.
type ICEServer struct {
	URLs       []string `json:"urls"`
	Username   string   `json:"username,omitempty"`
	Credential string   `json:"credential,omitempty"`
}

// SameHost stands, in an ICE server's URL, for the host that the client dialed.
// A server behind a proxy or NAT does not know the name it is reached by.
const SameHost = "{host}"

// Update changes the fields that it sets.
type Update struct {
	Details *string `json:"details,omitempty"`
	// Public, when false, also takes the room out of quick match.
	Public *bool `json:"public,omitempty"`
	// StopWaiting takes the room out of quick match alone.
	StopWaiting bool `json:"stop_waiting,omitempty"`
}

// Apply changes room, and reports whether it was not so already.
func (u Update) Apply(room *Room) bool {
	settings, waiting := room.Settings, room.Waiting
	if u.Details != nil {
		room.Details = *u.Details
	}
	if u.Public != nil {
		room.Public = *u.Public
		room.Waiting = room.Waiting && room.Public
	}
	room.Waiting = room.Waiting && !u.StopWaiting
	return settings != room.Settings || waiting != room.Waiting
}
