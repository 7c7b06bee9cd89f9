//go:build go1.18
// +build go1.18

package main

type queue[T any] struct{ items chan T }

//go:noinline
func (q *queue[T]) take() T {
	return <-q.items
}

func first[T any, U comparable](q *queue[T], _ U) T { return q.take() }

func generic() {
	sink = len(first(&queue[[]string]{make(chan []string)}, 1))
}

func init() {
	exhibits = append(exhibits, generic)
}
