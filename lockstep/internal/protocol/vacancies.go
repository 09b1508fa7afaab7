package protocol

// Vacancies are the seats that one applicant may take.
type Vacancies struct {
	Own     Seats // kept for it
	Offered Seats // kept for others, and opened by the host
	Free    Seats
	Closed  bool // free seats are not given out
}

// Pick returns the seats for so many players, with the outcome Pending if there are any. An applicant that has
// seats kept gets only those, and first the ones that it had. Any other gets all that it asks for, or none.
func (v Vacancies) Pick(players int, had Seats) (Seats, Outcome) {
	switch {
	case !v.Own.IsEmpty():
		return takeSeats(players, v.Own.Among(had), v.Own), Pending
	case v.Closed && v.Offered.Len() < players:
		return Seats{}, Shut
	case v.Offered.Len()+v.Free.Len() < players:
		return Seats{}, Full
	}
	return takeSeats(players, v.Offered, v.Free), Pending
}

// Fill returns as many seats as it can for the players of the peer that resumes a match. It may take any.
func (v Vacancies) Fill(players int, every Seats) Seats {
	return takeSeats(players, v.Own, v.Offered, v.Free, every)
}

// Move returns the move that gives one of the seats to the applicant, if free is the one for a free seat.
func (v Vacancies) Move(seat int, free Move) Move {
	switch {
	case v.Own.Has(seat):
		return Return
	case v.Offered.Has(seat):
		return Replace
	}
	return free
}

// takeSeats returns up to so many seats, from each set in turn.
func takeSeats(count int, sets ...Seats) (taken Seats) {
	for _, set := range sets {
		for seat := range set.All {
			if taken.Len() < count {
				taken.Add(Seat(seat))
			}
		}
	}
	return taken
}
