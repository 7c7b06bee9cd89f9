// Stacks that go from Go into C and back into Go. It prints "ready" once they are in place.
package main

/*
#cgo CFLAGS: -O2 -g -fno-omit-frame-pointer
#cgo LDFLAGS: -pthread
void c_sleep(void);
void c_spin(void);
void c_relay(int depth);
void c_start_thread(void);
*/
import "C"

import (
	"bytes"
	"os"
	"runtime"
	"time"
)

var never = make(chan int)

// goRelay goes back into C `depth` more times, and then waits: in Go, or in C if it is negative.
//
//export goRelay
func goRelay(depth C.int) {
	switch {
	case depth > 0:
		C.c_relay(depth - 1)
	case depth < 0:
		C.c_sleep()
	default:
		<-never
	}
}

func sleepInC()        { C.c_sleep() }
func parkInCallback()  { C.c_relay(1) }
func sleepInCallback() { C.c_relay(-1) }
func spinInC()         { C.c_spin() }

func areInPlace() bool {
	stacks := make([]byte, 1<<14)
	stacks = stacks[:runtime.Stack(stacks, true)]
	return !bytes.Contains(stacks, []byte("[runnable")) &&
		bytes.Count(stacks, []byte("\nmain.goRelay(")) == 4
}

func main() {
	if len(os.Args) > 1 {
		go spinInC()
	}
	go sleepInC()
	go parkInCallback()
	go sleepInCallback()
	C.c_start_thread()
	for !areInPlace() {
		time.Sleep(time.Millisecond)
	}
	os.Stdout.WriteString("ready\n")
	os.Stdin.Read(make([]byte, 1))
}
