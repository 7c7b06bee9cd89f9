// A plugin for ../host.
package main

func inPlugin(wait func()) { wait() }

// Run calls back into the host.
func Run(wait func()) {
	inPlugin(wait)
	println("not reached")
}
