package testservers

import (
	"os/exec"
	"syscall"
)

// dieWithParent covers a test binary that panics or times out, and so runs no clean-up.
func dieWithParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
