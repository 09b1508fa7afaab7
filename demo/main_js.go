package main

import (
	"context"
	"encoding/json"
	"log"
	"net/url"
	"syscall/js"

	"github.com/instep-netcode/instep/demo/internal/screen"
)

var window = js.Global()

func main() {
	address, err := url.Parse(window.Get("location").Get("href").String())
	if err != nil {
		log.Fatal(err)
	}
	app, err := screen.New(context.Background(), optionsAt(address))
	if err != nil {
		log.Fatal(err)
	}
	publish(app)
	if err := app.Run(); err != nil {
		log.Fatal(err)
	}
}

// publish gives the console hockey.report() and hockey.checksum(frame).
func publish(app *screen.App) {
	window.Set("hockey", map[string]any{
		"report": js.FuncOf(func(js.Value, []js.Value) any {
			text, _ := json.Marshal(app.Report())
			return window.Get("JSON").Call("parse", string(text))
		}),
		"checksum": js.FuncOf(func(_ js.Value, args []js.Value) any {
			if len(args) == 0 || args[0].Type() != js.TypeNumber {
				return ""
			}
			return app.Checksum(args[0].Int())
		}),
	})
}
