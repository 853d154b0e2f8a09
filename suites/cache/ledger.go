package cache

import (
	"cmp"
	"container/heap"
	"slices"
	"time"
)

// A ledger holds claims, each of which falls due at some time and may later become void for good.
type ledger[T any] struct {
	waiting []claim[T]
	due     claims[T]
	sorted  bool
}

type claim[T any] struct {
	value T
	due   time.Duration
	rank  uint64
	order int
}

// add must come before any call of top.
func (l *ledger[T]) add(value T, due time.Duration, rank uint64) {
	l.waiting = append(l.waiting, claim[T]{value, due, rank, len(l.waiting)})
}

// top returns the claim of the highest rank that is due and not void, and of several the first that was added. The time
// must not go back from one call to the next.
func (l *ledger[T]) top(at time.Duration, void func(T) bool) (value T, ok bool) {
	if l == nil {
		return value, false
	}
	if !l.sorted {
		slices.SortFunc(l.waiting, func(a, b claim[T]) int { return cmp.Compare(a.due, b.due) })
		l.sorted = true
	}
	for ; len(l.waiting) > 0 && l.waiting[0].due <= at; l.waiting = l.waiting[1:] {
		heap.Push(&l.due, l.waiting[0])
	}
	for ; len(l.due) > 0; heap.Pop(&l.due) {
		if !void(l.due[0].value) {
			return l.due[0].value, true
		}
	}
	return value, false
}

type claims[T any] []claim[T]

func (c claims[T]) Len() int      { return len(c) }
func (c claims[T]) Swap(i, j int) { c[i], c[j] = c[j], c[i] }
func (c *claims[T]) Push(x any)   { *c = append(*c, x.(claim[T])) }

func (c claims[T]) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(c[j].rank, c[i].rank), cmp.Compare(c[i].order, c[j].order)) < 0
}

func (c *claims[T]) Pop() any {
	last := (*c)[len(*c)-1]
	*c = (*c)[:len(*c)-1]
	return last
}

// ledgers keeps one ledger for each key.
type ledgers[K comparable, T any] map[K]*ledger[T]

func (ls ledgers[K, T]) add(key K, value T, due time.Duration, rank uint64) {
	if ls[key] == nil {
		ls[key] = &ledger[T]{}
	}
	ls[key].add(value, due, rank)
}
