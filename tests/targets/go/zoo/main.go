// Goroutines in every state that a traceback can show, for all versions of Go from 1.8.
//
// It prints "ready" once they are in place. Each line of input then gets runtime.Stack(all),
// followed by a line "end".
package main

import (
	"bytes"
	"os"
	"runtime"
	"strconv"
	"time"
)

// Files that need a newer Go add to these.
var exhibits []func()

func dump() {
	buffer := make([]byte, 64<<20)
	start := time.Now()
	size := runtime.Stack(buffer, true)
	took := time.Since(start)
	os.Stdout.Write(buffer[:size])
	os.Stdout.WriteString("\n" + addresses() + "\ntook " + strconv.FormatInt(int64(took), 10) + "\nend\n")
}

var glance [1 << 20]byte

func allWait() bool {
	return !bytes.Contains(glance[:runtime.Stack(glance[:], true)], []byte("[runnable"))
}

func serveDumps() {
	os.Stdout.WriteString("ready\n")
	for input := make([]byte, 1); ; dump() {
		if _, err := os.Stdin.Read(input); err != nil {
			os.Exit(0)
		}
	}
}

func main() {
	switch os.Args[1] {
	case "zoo":
		for _, exhibit := range exhibits {
			go exhibit()
		}
	case "crowd":
		count, _ := strconv.Atoi(os.Args[2])
		crowd(count)
		if len(os.Args) > 3 {
			go tick()
		}
	case "churn":
		churn()
	case "busy":
		busy(os.Args[2])
	}
	time.Sleep(100 * time.Millisecond)
	if os.Args[1] == "zoo" {
		for !allWait() {
			time.Sleep(time.Millisecond)
		}
		// The second marks each waiting goroutine with the time of the first.
		runtime.GC()
		runtime.GC()
	}
	go serveDumps()
	select {}
}
