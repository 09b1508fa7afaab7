package protocol

// Listing is a public room as outsiders see it.
type Listing struct {
	Code string `json:"code"`
	// Host is the name of the room's host.
	Host string `json:"host,omitempty"`
	// Players of Capacity are there now.
	Players    int `json:"players"`
	Capacity   int `json:"capacity"`
	Spectators int `json:"spectators"`
	// Locked rooms need a password.
	Locked bool `json:"locked,omitempty"`
	// Dedicated rooms have a host that takes no seat.
	Dedicated bool   `json:"dedicated,omitempty"`
	Details   string `json:"details,omitempty"`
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
	// JoinOnly refuses to make a room, unless quick match does.
	JoinOnly bool `json:"join_only,omitempty"`
	// MustLock refuses a room with no password if the hello has one, as Create does.
	MustLock bool `json:"must_lock,omitempty"`

	Name       string `json:"name,omitempty"`
	Seats      int    `json:"seats,omitempty"`
	Password   string `json:"password,omitempty"`
	Key        string `json:"key,omitempty"`
	Credential string `json:"credential,omitempty"`

	// Process tells the client's process or tab from others, for bans.
	Process string `json:"process,omitempty"`
	// Pool keeps quick matches apart.
	Pool string `json:"pool,omitempty"`
	// Changes asks for a Change, and not the whole Room, whenever the room changes.
	Changes bool `json:"changes,omitempty"`

	// Settings apply if this client makes the room. With Dedicated, it makes or reclaims one.
	Settings Settings `json:"settings"`
	// Room goes with Token: the room as last seen, in case it must be rebuilt.
	Room *Room `json:"room,omitempty"`
	// Former is from a dedicated host that makes its room again, since the server has lost it.
	Former *FormerIDs `json:"former,omitempty"`
}

// FormerIDs are those of a lost room. Its match goes on, so the host keeps its
// id, and newcomers must not get one that a guest has.
type FormerIDs struct {
	Host MemberID `json:"host"`
	Last MemberID `json:"last"`
}

// Welcome admits a client to a room.
type Welcome struct {
	Self MemberID `json:"self"`
	Room Room     `json:"room"`
	Pass Pass     `json:"pass"`
	// InGame says that the server runs inside a player's process.
	InGame bool `json:"in_game,omitempty"`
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

// ProbeQuery is the query of a plain HTTP request that asks whether the server
// is up. The answer is 204, which a page of any origin may read.
const ProbeQuery = "instep-probe"
