//go:build !js

package signaling

import (
	"crypto/rand"
	"sync"
)

// processID tells this process from others, so that a kick outlasts a new Dial.
var processID = sync.OnceValue(rand.Text)
