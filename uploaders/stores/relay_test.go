package stores_test

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

// An edit changes what one read from a connection gave. It returns nil to hang up.
type edit func(chunk []byte) []byte

func keep(chunk []byte) []byte { return chunk }

// relay is a proxy for protocols other than HTTP. It calls edits once for each connection.
func relay(t *testing.T, target string, edits func() (requests, answers edit)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", target)
			if err != nil {
				_ = client.Close()
				continue
			}
			requests, answers := edits()
			go pump(client, server, requests)
			go pump(server, client, answers)
		}
	}()
	return listener.Addr().String()
}

func pump(from, to net.Conn, change edit) {
	defer from.Close()
	defer to.Close()
	buffer := make([]byte, 128<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		chunk := change(buffer[:n])
		if chunk == nil {
			return
		}
		if _, err := to.Write(chunk); err != nil {
			return
		}
	}
}
