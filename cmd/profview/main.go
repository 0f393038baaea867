// Command profview lists, fetches and merges the profiles that profwrap has stored.
package main

import (
	"context"
	"os"
	"os/signal"

	"profwrap/report/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	code := cli.Run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
