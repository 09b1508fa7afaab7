package chaos

import (
	"slices"
	"strings"

	"github.com/instep-netcode/instep/lockstep"
)

// choose is what a person does between rounds. Many of these are refused, as they should be.
func (r *run[R]) choose(p *process[R]) {
	var err error
	switch local := r.rng.IntN(len(p.Inputs)); r.rng.IntN(3) {
	case 0:
		err = p.SetSettings(level{make([]byte, pick(r, 0, 3, r.rng.IntN(1500)))})
	case 1:
		err = p.SetPlayer(local, lockstep.Player{Name: strings.Repeat("n", r.rng.IntN(128))})
	default:
		err = p.SetSeat(local, r.rng.IntN(min(r.config.Seats, 4)))
	}
	if err == nil {
		r.tally["lobby choices"]++
	}
}

func (r *run[R]) endRound() {
	if r.host().End("enough") == nil {
		r.hasRounds = true
	}
}

// changeCouch adds a player to a peer, or takes one away.
func (r *run[R]) changeCouch(p *process[R]) {
	local := r.rng.IntN(len(p.Inputs))
	friend := lockstep.Player{Name: "friend"}
	switch {
	case local != p.talker && p.RemovePlayer(local) == nil:
		p.Inputs = slices.Delete(p.Inputs, local, local+1)
		p.Config.Local = slices.Delete(slices.Clone(p.Config.Local), local, local+1)
		if local < p.talker {
			p.talker--
		}
		r.tally["couch players gone"]++
	case p.AddPlayer(friend) == nil:
		p.Inputs = append(p.Inputs, key[R]{Resumed: p.Inputs[0].Resumed})
		p.Config.Local = append(slices.Clip(p.Config.Local), friend)
		r.seatsAsked++
		r.tally["couch players come"]++
	}
}

// saveAndResume stops every peer, and starts most of them again from what one has saved.
func (r *run[R]) saveAndResume(saver *process[R]) {
	live := r.live()
	file, err := saver.Save()
	if err != nil || len(r.processes)+len(live) > maxProcesses {
		return
	}
	info, err := lockstep.DescribeSave(file)
	if err != nil {
		r.violate(Failed, "peer %d saves a match that cannot be read: %v", saver.Config.Self, err)
	}
	r.tally["saves"]++
	r.resumed = &claim{}
	if i := slices.IndexFunc(saver.claims, func(c claim) bool { return c.frame == info.Frame && c.round == saver.last.round }); i >= 0 && !r.hasRounds {
		*r.resumed = saver.claims[i]
	}
	for _, p := range r.processes {
		p.Crash()
	}
	hasMaker := false
	for _, p := range live {
		cfg := p.Config
		cfg.Create, cfg.Resume = cfg.Dedicated, nil
		if !cfg.Spectate && len(cfg.Local) <= info.Seats && (!hasMaker || r.oneIn(2)) {
			cfg.Resume = file
			cfg.Create = cfg.Create || !hasMaker && r.oneIn(2)
			hasMaker = true
		}
		if cfg.Resume != nil || !r.oneIn(5) {
			r.start(cfg)
		}
	}
}

// checkResumed requires a peer that has made the match from a file to go on from the very state that was saved.
func (r *run[R]) checkResumed(p *process[R], frame int, state *ledger[R]) {
	saved := r.resumed
	if !p.Config.Create || p.Config.Resume == nil || saved.round == 0 || p.hasBegun {
		return
	}
	p.hasBegun = true
	r.tally["resumed states compared"]++
	if frame < saved.frame || frame-saved.frame < trailLength && state.Round == saved.round && state.Trail[saved.frame%trailLength] != saved.hash {
		r.violate(Diverged, "peer %d resumes at frame %d, which does not follow from frame %d as it was saved", p.Config.Self, frame, saved.frame)
	}
}
