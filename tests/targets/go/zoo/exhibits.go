package main

import (
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

var never = make(chan int)

//go:noinline
func park() {
	<-never
}

func innermost(n int) int { return n + blocked() }
func middle(n int) int    { return innermost(n+1) * 2 }
func outermost(n int) int { return middle(n+1) + 3 }

//go:noinline
func blocked() int {
	return <-never
}

var sink int

func inlined() {
	sink = outermost(sink)
}

type waiter interface{ wait() }
type byValue struct{ a, b, c int }
type embedding struct {
	pad int
	byValue
}

//go:noinline
func (v byValue) wait() {
	park()
	sink += v.a
}

//go:noinline
func call(f func()) {
	f()
	sink++
}

var someWaiter waiter = &embedding{}

func methodValue() { call(byValue{1, 2, 3}.wait) }
func promoted()    { someWaiter.wait() }

func closure() {
	count := 0
	call(func() {
		count++
		call(func() { park(); sink += count })
	})
}

func deferred() {
	defer park()
	sink++
}

func deferredInLoop() {
	for i := 0; i < 2; i++ {
		defer func() { park() }()
	}
}

func deferredInPanic() {
	defer func() { park() }()
	panic("on purpose")
}

var nowhere *int
var nothing func()

func deferredInFault() {
	defer func() { park() }()
	sink++
	sink = *nowhere
}

func deferredInNilCall() {
	defer func() { park() }()
	nothing()
	sink++
}

func deferredInGoexit() {
	defer func() { park() }()
	runtime.Goexit()
}

//go:noinline
func recurse(depth int) int {
	if depth == 0 {
		return blocked()
	}
	return recurse(depth-1) + 1
}

func deep()     { recurse(40) }
func veryDeep() { recurse(20000) }

func send()       { make(chan int) <- 1 }
func nilChannel() { <-(chan int)(nil) }
func sleep()      { time.Sleep(time.Hour) }

func choose() {
	select {
	case <-never:
	case <-make(chan bool):
	}
}

func mutex() {
	var lock sync.Mutex
	lock.Lock()
	lock.Lock()
}

func condition() {
	cond := sync.NewCond(new(sync.Mutex))
	cond.L.Lock()
	cond.Wait()
}

func group() {
	var all sync.WaitGroup
	all.Add(1)
	all.Wait()
}

func locked() {
	runtime.LockOSThread()
	park()
}

func inSyscall() {
	ends := make([]int, 2)
	syscall.Pipe(ends)
	syscall.Read(ends[0], make([]byte, 1))
}

func inPoller() {
	reader, writer, _ := os.Pipe()
	reader.Read(make([]byte, 1))
	writer.Close()
}

func finalizer() {
	runtime.SetFinalizer(new([64]byte), func(*[64]byte) { park() })
}

func twins() {
	for i := 0; i < 5; i++ {
		go park()
	}
}

func init() {
	exhibits = append(exhibits, inlined, methodValue, promoted, closure, deferred, deferredInLoop,
		deferredInPanic, deferredInFault, deferredInNilCall, deferredInGoexit, deep, veryDeep, send,
		nilChannel, sleep, choose, mutex, condition, group, locked, inSyscall, inPoller, finalizer,
		twins)
}
