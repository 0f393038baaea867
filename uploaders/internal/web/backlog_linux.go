package web

import (
	"crypto/tls"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// backlogOf returns a function that counts the bytes written to conn that its peer has not yet acknowledged.
func backlogOf(conn net.Conn) func() int64 {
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
