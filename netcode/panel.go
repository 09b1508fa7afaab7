//go:build !js || !instepdev

package netcode

import "github.com/instep-netcode/instep/lockstep"

// A panel is a match's place on the page of "instep dev". Only that command's build has one.
type panel struct{}

func findPanel(url string, opts Options) (panel, string, Options) { return panel{}, url, opts }

func (panel) follow(any, <-chan struct{}) {}

func (panel) tell([]lockstep.Event, error) {}
