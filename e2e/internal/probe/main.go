// Command probe is an app that reports what its init does to it.
package main

import (
	"bufio"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func main() {
	switch os.Args[1] {
	case "signals":
		printSignals()
	case "orphans":
		count, _ := strconv.Atoi(os.Args[2])
		leaveOrphans(count)
	case "hog":
		hog()
	case "job":
		foreground, err := unix.IoctlGetInt(0, unix.TIOCGPGRP)
		fmt.Printf("leader=%t foreground=%t\n", unix.Getpgrp() == os.Getpid(), err == nil && foreground == unix.Getpgrp())
	}
}

// printSignals exits with 42 at SIGTERM.
func printSignals() {
	signals, terminate := make(chan os.Signal, 1024), make(chan os.Signal, 1)
	signal.Notify(signals)
	signal.Notify(terminate, unix.SIGTERM)
	fmt.Println("ready")
	for {
		select {
		case sig := <-signals:
			if sig != unix.SIGURG && sig != unix.SIGTERM { // The runtime sends itself URG.
				fmt.Printf("got %d\n", sig)
			}
		case <-terminate:
			os.Exit(42)
		}
	}
}

// hog takes a mebibyte for each line on stdin.
func hog() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if _, err := unix.Mmap(-1, 0, 1<<20, unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_POPULATE); err != nil {
			panic(err)
		}
	}
}

// leaveOrphans gives our parent children that exit at once, and returns when it has reaped them all.
func leaveOrphans(count int) {
	var pids []int
	for range count {
		pid, err := syscall.ForkExec("/bin/true", []string{"true"}, &syscall.ProcAttr{Sys: &syscall.SysProcAttr{Cloneflags: unix.CLONE_PARENT}})
		if err != nil {
			panic(err)
		}
		pids = append(pids, pid)
	}
	for _, pid := range pids {
		for unix.Kill(pid, 0) == nil { // A zombie can still be signalled.
			time.Sleep(time.Millisecond)
		}
	}
	fmt.Println("all reaped")
}
