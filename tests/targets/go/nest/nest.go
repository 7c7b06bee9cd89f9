// Package nest has calls that are inlined three deep, side by side, and from other packages.
package nest

import (
	"math/bits"
	"strings"
	"sync"
)

var total int

func leaf(n int) int   { total += n; return total }
func branch(n int) int { return leaf(n) * leaf(n+1) }

// Trunk has nested calls.
func Trunk(n int) int {
	if n > 3 {
		return branch(n) + int(bits.Reverse16(uint16(n)))
	}
	return leaf(n)
}

// Guarded has calls to other packages.
func Guarded(lock *sync.Mutex, text string) bool {
	lock.Lock()
	defer lock.Unlock()
	var builder strings.Builder
	builder.WriteString(text)
	return strings.HasPrefix(builder.String(), "a") && Trunk(len(text)) > 0
}
