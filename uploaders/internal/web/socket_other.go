//go:build !linux

package web

import "net"

func backlogOf(net.Conn) func() int64 { return nil }

func cork(net.Conn, bool) {}
