//go:build !js

package recipes

import (
	"context"

	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/netcode/lan"
)

// CreateOnLAN holds the room in this process, at an address such as ":7777".
func CreateOnLAN(ctx context.Context, address string) (*Match, error) {
	return lan.Create(ctx, address, &Race{}, netcode.Options{Game: "race"})
}

// JoinOnLAN takes what the player typed, such as "192.168.1.5:7777".
func JoinOnLAN(ctx context.Context, typed string) (*Match, error) {
	return netcode.Join(ctx, typed, &Race{}, netcode.Options{Game: "race"})
}
