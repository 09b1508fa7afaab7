package locksteptest

import "time"

// An agenda hands out items by time, and those of one time in the order given.
// It is a binary heap; container/heap would allocate for each item.
type agenda[T any] struct {
	heap   []entry[T]
	pushed uint64
}

type entry[T any] struct {
	at    time.Duration
	order uint64
	item  T
}

func (e *entry[T]) before(other *entry[T]) bool {
	return e.at < other.at || e.at == other.at && e.order < other.order
}

func (a *agenda[T]) hasDue(by time.Duration) bool {
	return len(a.heap) > 0 && a.heap[0].at <= by
}

func (a *agenda[T]) push(at time.Duration, item T) {
	a.pushed++
	e := entry[T]{at, a.pushed, item}
	a.heap = append(a.heap, e)
	hole := len(a.heap) - 1
	for hole > 0 && e.before(&a.heap[(hole-1)/2]) {
		a.heap[hole] = a.heap[(hole-1)/2]
		hole = (hole - 1) / 2
	}
	a.heap[hole] = e
}

func (a *agenda[T]) pop() (time.Duration, T) {
	size := len(a.heap) - 1
	first, last := a.heap[0], a.heap[size]
	hole := 0
	for child := 1; child < size; child = 2*hole + 1 {
		if child+1 < size && a.heap[child+1].before(&a.heap[child]) {
			child++
		}
		if last.before(&a.heap[child]) {
			break
		}
		a.heap[hole] = a.heap[child]
		hole = child
	}
	a.heap[hole] = last
	a.heap = a.heap[:size]
	return first.at, first.item
}
