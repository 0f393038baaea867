// Command profwrap is an init for containers that profiles the app and uploads the profile before it exits.
package main

import (
	"os"

	"profwrap/cmd/profwrap/internal/early"
	_ "profwrap/cmd/profwrap/internal/shortcut"
	"profwrap/wrapper"
)

func main() {
	os.Exit(wrapper.Run(os.Args, early.Terminate))
}
