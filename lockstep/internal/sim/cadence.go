package sim

// A cadence says which frames get a checksum, and which of those peers compare.
type cadence struct{ checkEvery, compareEvery int }

func (c *cadence) checks(p *Progress, frame int) bool {
	return c.compares(p, frame) || c.isExtra(p, frame)
}

// isExtra reports whether the game has asked for a checksum here, between those that peers compare.
func (c *cadence) isExtra(p *Progress, frame int) bool {
	return c.checkEvery < c.compareEvery && p.Running && (frame-p.Start)%c.checkEvery == 0
}

// compares goes on after the end of a round, in case peers differ on when that was.
func (c *cadence) compares(p *Progress, frame int) bool {
	return p.Round > 0 && ((frame-p.Start)%c.compareEvery == 0 || !p.Running && frame == p.end())
}
