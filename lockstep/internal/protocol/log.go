package protocol

// A Base stands for all of a log before a frame: it is what a peer needs to hold the log from there on.
type Base struct {
	Frame  int `wire:"range=0..1073741823"`
	Digest uint64
	Inputs [][]byte `wire:"maxlen=128,elem.maxlen=512"` // each seat's latest, against which its next is coded
}

// A Segment is some seats' actions in [From, To), for messages other than input packets.
type Segment struct {
	Seats    Seats
	From, To int `wire:"range=0..2146435071"`
	Actions  []byte
}
