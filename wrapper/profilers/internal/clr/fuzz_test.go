package clr

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzReadAnswer(f *testing.F) {
	f.Add([]byte(magic + "\x1c\x00\xff\x00\x00\x00" + "session!" + "Nettrace"))
	f.Add([]byte(magic + "\x18\x00\xff\xff\x00\x00" + "\x85\x13\x13\x80"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		input := bytes.NewReader(stream)
		answer, err := readAnswer(input)
		if _, refused := errors.AsType[refusal](err); err != nil && !refused {
			require.Empty(t, answer)
			return
		}
		// The trace follows on the same connection.
		size := len(stream) - input.Len()
		require.Equal(t, magic, string(stream[:len(magic)]))
		require.Equal(t, int(binary.LittleEndian.Uint16(stream[len(magic):])), size)
		require.Equal(t, command(stream[len(magic)+2:]) == answerOK, err == nil)
		if err == nil {
			require.Equal(t, stream[headerSize:size], answer)
		}
		_, err = readAnswer(bytes.NewReader(stream[:size-1]))
		require.Error(t, err)
		require.NotErrorAs(t, err, new(refusal))
	})
}
