package perffile

import (
	"bytes"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func FuzzScan(f *testing.F) {
	for _, kind := range []uint32{recordSample, recordTracingData, recordAuxTrace, recordCompressed, recordCompressed2} {
		f.Add(slices.Concat([]byte(pipeHeader), record(recordAttr, 8), record(kind, 16), record(recordSample, 0)))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		summary, err := Scan(bytes.NewReader(file))
		require.LessOrEqual(t, summary.WholeBytes, int64(len(file)))
		require.Equal(t, len(file) > 0 && summary.WholeBytes == int64(len(file)), err == nil)
		if summary.WholeBytes > 0 { // The driver cuts the file there.
			again, err := Scan(iotest.OneByteReader(bytes.NewReader(file[:summary.WholeBytes])))
			require.NoError(t, err)
			require.Equal(t, summary, again)
		}
	})
}
