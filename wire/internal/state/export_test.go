package state

var (
	IsDisjoint    = isDisjoint
	SearchAliases = searchAliases
)
