package signaling

import (
	"crypto/rand"
	"sync"
	"syscall/js"
)

// processID tells this tab from others, so that a kick outlasts a reload.
var processID = sync.OnceValue(func() (id string) {
	const key = "instep-tab"
	id = rand.Text()
	defer func() { _ = recover() }() // a page's policy may forbid storage, which then throws
	storage := js.Global().Get("Reflect").Call("get", js.Global(), "sessionStorage")
	if stored := storage.Call("getItem", key); stored.Truthy() {
		return stored.String()
	}
	storage.Call("setItem", key, id)
	return id
})
