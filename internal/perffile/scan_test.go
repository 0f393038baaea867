package perffile

import (
	"bytes"
	"encoding/binary"
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line may still choose another.
	os.Exit(m.Run())
}

// record has length bytes of body, which the two kinds with a payload keep outside their size.
func record(kind uint32, length int) []byte {
	out := binary.LittleEndian.AppendUint32(nil, kind)
	if kind == recordTracingData || kind == recordAuxTrace {
		out = binary.LittleEndian.AppendUint64(append(out, 0, 0, 16, 0), uint64(length))
	} else {
		out = binary.LittleEndian.AppendUint16(append(out, 0, 0), uint16(recordHeaderSize+length))
	}
	return append(out, make([]byte, length)...)
}

func TestAnyPrefixYieldsItsWholeRecords(t *testing.T) {
	const recordComm = 3
	rapid.Check(t, func(t *rapid.T) {
		file := append([]byte(pipeHeader), record(recordAttr, 16)...)
		ends, samples := []Summary{{0, int64(len(file))}}, 0
		for _, kind := range rapid.SliceOfN(rapid.SampledFrom([]uint32{recordSample, recordComm, recordTracingData, recordAuxTrace}), 0, 6).Draw(t, "kinds") {
			if file = append(file, record(kind, 8*rapid.IntRange(0, 3).Draw(t, "words"))...); kind == recordSample || kind == recordAuxTrace {
				samples++
			}
			ends = append(ends, Summary{samples, int64(len(file))})
		}
		var expected Summary
		for length := range int64(len(file)) + 1 {
			isWhole := length == ends[0].WholeBytes
			if isWhole {
				expected, ends = ends[0], ends[1:]
			}
			found, err := Scan(bytes.NewReader(file[:length]))
			assert.Equal(t, expected, found)
			assert.Equal(t, isWhole, err == nil)
		}
	})
}

func TestNoiseEndsTheScanWithinTheFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		noise := rapid.SliceOf(rapid.SampledFrom([]byte{0, 0, 0, 8, recordAuxTrace, recordTracingData, 0xff})).Draw(t, "noise")
		file := append(append([]byte(pipeHeader), record(recordAttr, 0)...), noise...)
		found, err := Scan(bytes.NewReader(file))
		assert.LessOrEqual(t, found.WholeBytes, int64(len(file)))
		assert.Equal(t, found.WholeBytes == int64(len(file)), err == nil)
	})
}
