//go:build !linux

package testservers

import "os/exec"

func dieWithParent(*exec.Cmd) {}
