// Loads the plugin that its argument names, and waits inside a call from it.
package main

import (
	"os"
	"plugin"
	"time"
)

func waitInHost() { select {} }

func main() {
	loaded, err := plugin.Open(os.Args[1])
	if err != nil {
		panic(err)
	}
	run, _ := loaded.Lookup("Run")
	go run.(func(func()))(waitInHost)
	time.Sleep(100 * time.Millisecond)
	os.Stdout.WriteString("ready\n")
	os.Stdin.Read(make([]byte, 1))
}
