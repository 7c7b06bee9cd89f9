// It waits inside inlined calls: the main thread in a system call, and a goroutine on a channel.
package main

import (
	"os"
	"runtime"
	"syscall"
)

func init() { runtime.LockOSThread() }

//go:noinline
func wait() {
	var line [1]byte
	os.Stdout.WriteString("ready\n")
	syscall.Read(0, line[:])
}

func inner() { wait() }
func outer() { inner() }

func worker(greeting string, number int, started, never chan int) {
	doubled := number * 2
	close(started)
	<-never
	println(greeting, doubled)
}

func main() {
	started := make(chan int)
	go worker("hello", 21, started, make(chan int))
	<-started
	outer()
}
