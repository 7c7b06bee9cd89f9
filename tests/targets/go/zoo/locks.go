package main

import (
	"strconv"
	"sync"
	"unsafe"
)

var plain sync.Mutex
var written, read sync.RWMutex
var full = make(chan int)

func awaitPlain()  { plain.Lock() }
func awaitWriter() { written.RLock() }
func awaitReader() { read.Lock() }
func awaitRoom()   { full <- 1 }

// What those goroutines and `park` wait on.
func addresses() string {
	text := "addresses"
	for _, address := range []unsafe.Pointer{
		unsafe.Pointer(&plain), unsafe.Pointer(&written), unsafe.Pointer(&read),
		*(*unsafe.Pointer)(unsafe.Pointer(&full)), *(*unsafe.Pointer)(unsafe.Pointer(&never)),
	} {
		text += " 0x" + strconv.FormatUint(uint64(uintptr(address)), 16)
	}
	return text
}

func init() {
	plain.Lock()
	written.Lock()
	read.RLock()
	exhibits = append(exhibits, awaitPlain, awaitPlain, awaitPlain, awaitWriter, awaitReader, awaitRoom)
}
