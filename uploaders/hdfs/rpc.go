package hdfs

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

	"google.golang.org/protobuf/encoding/protowire"
)

// The library's rename always replaces its target, and its failover reduces errors to text. So the three calls that
// change names are made here. The field numbers are those of Hadoop's RpcHeader.proto and its neighbours.

const (
	clientProtocol = "org.apache.hadoop.hdfs.protocol.ClientProtocol"
	// Version 9, the default service class, and no SASL.
	preamble      = "hrpc\x09\x00\x00"
	contextCallID = -3
	statusSuccess = 0
	statusFatal   = 2
	// Our calls are answered with a flag or a stack trace.
	maxAnswer = 1 << 20
)

var errNotRPC = errors.New("the answer is not a NameNode's")

// message is an encoded protocol buffer.
type message []byte

func (m message) number(field protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

func (m message) flag(field protowire.Number, value bool) message {
	return m.number(field, protowire.EncodeBool(value))
}

func (m message) text(field protowire.Number, value string) message {
	return protowire.AppendString(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) nested(field protowire.Number, value message) message {
	return m.text(field, string(value))
}

// exception is a NameNode's refusal.
type exception struct {
	class, text string
	// fatal means that the connection was refused, and not just the call.
	fatal bool
}

func (e *exception) Error() string { return e.class + ": " + oneLine(e.text) }

// unanswered is the failure of a call that may have been carried out.
type unanswered struct{ error }

func (u unanswered) Unwrap() error { return u.error }

// dial returns a connection that closes when ctx ends.
func dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() }) // It may be closed already.
	}
	return conn, err
}

// call makes one call on a connection of its own.
func call(ctx context.Context, address, user, method string, request message) error {
	conn, err := dial(ctx, address)
	if err != nil {
		return err
	}
	defer conn.Close()

	clientID := rand.Text()[:16]
	header := func(callID int64) message {
		const protocolBuffers, finalPacket = 2, 0
		return message{}.number(1, protocolBuffers).number(2, finalPacket).number(3, protowire.EncodeZigZag(callID)).text(4, clientID)
	}
	out := appendFrame([]byte(preamble), header(contextCallID), message{}.nested(2, message{}.text(1, user)).text(3, clientProtocol))
	out = appendFrame(out, header(0), message{}.text(1, method).text(2, clientProtocol).number(3, 1), request)
	if _, err := conn.Write(out); err != nil {
		return unanswered{err}
	}
	answer, err := readFrame(conn)
	if err != nil {
		return unanswered{fmt.Errorf("%s: %w", address, err)}
	}
	return outcome(answer)
}

func appendFrame(out []byte, messages ...message) []byte {
	var frame []byte
	for _, m := range messages {
		frame = protowire.AppendBytes(frame, m)
	}
	return append(binary.BigEndian.AppendUint32(out, uint32(len(frame))), frame...)
}

func readFrame(r io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxAnswer {
		return nil, errNotRPC
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(r, frame)
	return frame, err
}

// outcome reads an answer's header, which is all that our calls need.
func outcome(answer []byte) error {
	header, _ := protowire.ConsumeBytes(answer) // Empty if malformed, and so without a status.
	var refusal exception
	var status uint64
	hasStatus := false
	for len(header) > 0 {
		field, kind, size := protowire.ConsumeField(header)
		if size < 0 {
			return errNotRPC
		}
		_, _, tagSize := protowire.ConsumeTag(header)
		switch value := header[tagSize:size]; {
		case field == 2 && kind == protowire.VarintType:
			status, _ = protowire.ConsumeVarint(value)
			hasStatus = true
		case field == 4 && kind == protowire.BytesType:
			refusal.class, _ = protowire.ConsumeString(value)
		case field == 5 && kind == protowire.BytesType:
			refusal.text, _ = protowire.ConsumeString(value)
		}
		header = header[size:]
	}
	switch {
	case !hasStatus:
		return errNotRPC
	case status == statusSuccess:
		return nil
	default:
		refusal.fatal = status == statusFatal
		return &refusal
	}
}
