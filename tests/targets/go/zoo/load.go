package main

import (
	"runtime"
	"sync"
	"syscall"
	"time"
)

func crowd(count int) {
	var started sync.WaitGroup
	started.Add(count)
	for i := 0; i < count; i++ {
		go func(kind int) {
			started.Done()
			switch kind {
			case 0:
				inlined()
			case 1:
				choose()
			default:
				park()
			}
		}(i % 4)
	}
	started.Wait()
}

// Keeps the process from standing still.
func tick() {
	for {
		time.Sleep(time.Millisecond)
	}
}

// `left` and `right` have frames of one size and never call each other, so a stack that has both
// was torn. They call through variables, which hides the tear from a check of call targets.
var goLeft, goRight func(depth int, meet chan int) int

//go:noinline
func rest(meet chan int) int {
	select {
	case meet <- 1:
	case <-meet:
	}
	return 0
}

func left(depth int, meet chan int) int {
	var pad [16]int
	if pad[depth%16] = depth; depth == 0 {
		return rest(meet)
	}
	return goLeft(depth-1, meet) + pad[3]
}

func right(depth int, meet chan int) int {
	var pad [16]int
	if pad[depth%16] = depth; depth == 0 {
		return rest(meet)
	}
	return goRight(depth-1, meet) + pad[3]
}

func swing(meet chan int, depths []int) {
	for i := 0; ; i++ {
		goLeft(depths[i%len(depths)], meet)
		goRight(depths[i%len(depths)], meet)
	}
}

var garbage []byte

func collect() {
	for {
		garbage = make([]byte, 1<<16)
		runtime.GC()
	}
}

// Stacks grow, the collector shrinks them, and goroutines park at the same depth again and again.
func churn() {
	goLeft, goRight = left, right
	for _, depths := range [][]int{{4}, {4}, {1, 2, 300, 3, 2, 1}, {600, 0, 0, 0, 0, 0, 0, 0}} {
		meet := make(chan int)
		go swing(meet, depths)
		go swing(meet, depths)
	}
	go collect()
}

func spin() {
	for i := 0; ; i++ {
		sink += i
	}
}

func readClock() {
	for {
		sink += time.Now().Nanosecond()
	}
}

// Tracebacks are written on the thread's own stack.
func onSystemStack() {
	for buffer := make([]byte, 1<<16); ; {
		sink += runtime.Stack(buffer, false)
	}
}

func growOnce(done chan int) { done <- grow(3000) }

//go:noinline
func grow(depth int) int {
	if depth == 0 {
		return 0
	}
	return grow(depth-1) + 1
}

func growStacks() {
	for done := make(chan int); ; <-done {
		go growOnce(done)
	}
}

func signalSelf() {
	runtime.LockOSThread()
	for process, thread := syscall.Getpid(), syscall.Gettid(); ; {
		syscall.Tgkill(process, thread, syscall.SIGWINCH)
	}
}

func yield() {
	for {
		runtime.Gosched()
	}
}

func busy(kind string) {
	switch kind {
	case "spin":
		go spin()
	case "preempt":
		runtime.GOMAXPROCS(1)
		go spin()
		go spin()
	case "clock":
		go readClock()
	case "systemstack":
		go onSystemStack()
	case "morestack":
		go growStacks()
	case "mcall":
		go yield()
	case "rally":
		goLeft, goRight = left, right
		meet := make(chan int)
		go swing(meet, []int{4})
		go swing(meet, []int{4})
	case "signal":
		go signalSelf()
	}
}
