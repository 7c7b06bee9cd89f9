// Leaks goroutines: senders whose receivers gave up, idle workers, and some behind a mutex.
package main

import (
	"fmt"
	"os"
	"sync"
	"time"
)

var lock sync.Mutex

func fetch(reply chan int) { reply <- 1 }

func work(jobs chan int) { <-jobs }

func count() { lock.Lock() }

func main() {
	jobs := make(chan int)
	lock.Lock()
	for i := 0; i < 300; i++ {
		go fetch(make(chan int))
		if i < 40 {
			go work(jobs)
		}
		if i < 7 {
			go count()
		}
	}
	time.Sleep(100 * time.Millisecond)
	fmt.Println("ready")
	os.Stdin.Read(make([]byte, 1))
}
