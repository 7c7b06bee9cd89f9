// A library for a C program, or here Python, to call.
package main

import "C"

import (
	"os"
	"time"
)

func background() { time.Sleep(time.Hour) }

//export Serve
func Serve() {
	go background()
	go func() {
		time.Sleep(100 * time.Millisecond)
		os.Stdout.WriteString("ready\n")
	}()
	<-make(chan int)
}

func main() {}
