package signaling

import (
	"syscall/js"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// browser makes Node claim to be that browser, whose fetch gives what the script does.
func browser(name, fetch string) {
	js.Global().Call("eval", `
		Object.defineProperty(globalThis, "navigator", {value: {userAgent: "`+name+`"}, configurable: true});
		globalThis.fetch = async () => { `+fetch+` };`)
}

func TestFirefoxRedialsOnlyWhenTheServerAnswers(t *testing.T) {
	const up, down, proxyAlone = `return {status: 204}`, `throw new TypeError()`, `return {status: 502}`
	browser("Firefox/140", up)
	p := startProbe("http://server.test/")
	require.Eventually(t, p.works.Load, time.Minute, time.Millisecond)
	for fetch, want := range map[string]bool{up: true, down: false, proxyAlone: false} {
		browser("Firefox/140", fetch)
		assert.Equal(t, want, p.worthDialing(t.Context()), fetch)
	}

	for _, name := range []string{"Chrome/140", "Firefox/140 on a page that forbids fetch"} {
		browser(name, down)
		assert.True(t, startProbe("http://server.test/").worthDialing(t.Context()), name)
	}
}
