package play

import (
	"bytes"
	"context"
	"time"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

// Practice starts a match against the bot, with no server. The bot is a real
// peer at the end of an in-memory link, so a person alone can lay a bad network
// on that link and feel it. Tick the bot along with the match, and close both.
func Practice(ctx context.Context, options netcode.Options) (*Match, *Autopilot, error) {
	toPlayer, toBot := make(chan []byte, pipeDepth), make(chan []byte, pipeDepth)
	// Both peers stop together in a hidden tab, and neither must play on without the other.
	options.Players, options.WaitForAll, options.KeepSeat = 2, true, 24*time.Hour
	// With fixed secrets, each gets its seat back in a match that is resumed.
	botOptions := Options(BotName)
	options.Secret, botOptions.Secret = "player", "bot"
	match, err := netcode.Over(ctx, pipe{self: 1, other: 2, in: toPlayer, out: toBot}, &hockey.World{}, options)
	if err != nil {
		return nil, nil, err
	}
	bot, err := netcode.Over(ctx, pipe{self: 2, other: 1, in: toBot, out: toPlayer}, &hockey.World{}, botOptions)
	if err != nil {
		_ = match.Close()
		return nil, nil, err
	}
	return match, NewAutopilot(bot), nil
}

// pipeDepth bounds the datagrams in flight. More are lost, as on any network.
const pipeDepth = 256

// pipe is one end of a netcode.Transport between two peers in this process.
type pipe struct {
	self, other lockstep.PeerID
	in          <-chan []byte
	out         chan<- []byte
}

func (p pipe) Run(ctx context.Context, inbox netcode.Inbox) error {
	inbox.Enter(p.self, p.self < p.other)
	inbox.Connect(p.other)
	for {
		select {
		case data := <-p.in:
			inbox.Receive(p.other, data)
		case <-ctx.Done():
			return nil
		}
	}
}

func (p pipe) Send(_ lockstep.PeerID, data []byte) {
	select {
	case p.out <- bytes.Clone(data):
	default:
	}
}
