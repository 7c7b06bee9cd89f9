//go:build go1.9
// +build go1.9

package main

import (
	"context"
	"runtime/pprof"
	"strconv"
)

func labelled() {
	pprof.Do(context.Background(), pprof.Labels("user", "ada", "route", "/a \"b\""),
		func(context.Context) { park() })
}

// Enough to make a map grow.
func manyLabels() {
	var pairs []string
	for i := 0; i < 27; i++ {
		pairs = append(pairs, "key"+strconv.Itoa(i), strconv.Itoa(i*i))
	}
	pprof.Do(context.Background(), pprof.Labels(pairs...), func(context.Context) { park() })
}

func init() {
	exhibits = append(exhibits, labelled, manyLabels)
}
