//go:build !js

package netcode

import "time"

// Outside a browser there is no page to be reloaded or hidden.

func recall(_, url string) place { return place{}.returning(url) }

func remember(string, func() place) (forget func()) { return func() {} }

func recallMatch(_, _ string) []byte { return nil }

func rememberMatch(_, _ string, _ func() []byte) (forget func()) { return func() {} }

func keepTimersRunning(time.Duration) (stop func()) { return func() {} }
