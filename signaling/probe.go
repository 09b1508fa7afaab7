//go:build !js

package signaling

import "context"

// probe is needed only in a browser.
type probe struct{}

func startProbe(string) *probe { return nil }

func (*probe) worthDialing(context.Context) bool { return true }
