// Package e2e tests the built programs from outside, with profwrap as a real PID 1.
package e2e

import (
	"testing"

	"profwrap/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// entrypoint is the arguments that ENTRYPOINT ["profwrap", "--"] makes of a command.
func entrypoint(command ...string) []string { return append([]string{"--"}, command...) }
