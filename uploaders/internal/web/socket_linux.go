package web

import (
	"crypto/tls"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

func socketOf(conn net.Conn) syscall.RawConn {
	for secure, ok := conn.(*tls.Conn); ok; secure, ok = conn.(*tls.Conn) {
		conn = secure.NetConn()
	}
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil
	}
	return raw
}

// cork has the kernel gather TLS records of 16 KiB into whole packets, which it holds for 200 ms at most.
func cork(conn net.Conn, on bool) {
	value := 0
	if on {
		value = 1
	}
	if raw := socketOf(conn); raw != nil { // It only saves CPU, so a failure does not matter.
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_CORK, value) })
	}
}

// backlogOf returns a function that counts the bytes written to conn that its peer has not yet acknowledged.
func backlogOf(conn net.Conn) func() int64 {
	raw := socketOf(conn)
	if raw == nil {
		return nil
	}
	last := 0
	return func() int64 {
		// A closed socket keeps its last figure: those bytes never left.
		_ = raw.Control(func(fd uintptr) {
			if queued, err := unix.IoctlGetInt(int(fd), unix.SIOCOUTQ); err == nil {
				last = queued
			}
		})
		return int64(last)
	}
}
