//go:build js || desktop

package screen

import (
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/demo/internal/ui"
)

// fail shows an error, with a way forward where there is one.
func (a *App) fail(err error) {
	m, room, prompt := newMenu(a), a.Room, play.Failure(err, a.Watch)
	retry := func() {
		a.Room = room
		a.again()
	}
	actions := map[play.Action]func(){
		play.Leave: a.toMenu, play.Retry: retry, play.EnterPassword: retry, play.NewRoom: a.newRoom,
		play.ChangeCode: m.browse(a.Watch), play.PlayTheBot: a.practise,
		play.WatchInstead: func() {
			a.Watch = true
			retry()
		},
	}
	locked := prompt.Choices[len(prompt.Choices)-1].Action == play.EnterPassword
	if locked {
		a.Password = ""
	}
	m.page = func() ui.Panel {
		p := ui.Panel{Name: prompt.Name, Width: 420, Back: actions[prompt.Back]}
		p.Add(ui.Title(prompt.Title))
		addNotes(&p, prompt)
		if locked {
			p.Add(ui.Field{Label: "Password", Hint: "Ask the host", Text: &a.Password, Limit: 64, Secret: true, Submit: retry})
		}
		a.addChoices(&p, prompt, func(action play.Action) func() { return actions[action] })
		return p
	}
	m.typed = room
	a.forgetMatch()
	a.show(m)
}

// newRoom goes to the page that creates one.
func (a *App) newRoom() {
	a.toMenu()
	m := newMenu(a)
	m.page = m.create
	a.show(m)
}
