//go:build go1.23
// +build go1.23

package main

import "iter"

func count(yield func(int) bool) {
	for i := 0; yield(i); i++ {
	}
}

func pull() {
	next, _ := iter.Pull(count)
	next()
	park()
}

func rangeOverFunction() {
	for range count {
		park()
	}
}

func init() {
	exhibits = append(exhibits, pull, rangeOverFunction)
}
