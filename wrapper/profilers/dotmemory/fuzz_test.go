package dotmemory

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzTranscript(f *testing.F) {
	f.Add([]byte("##dotMemory[\"connected\",{pid: 3}]\r\n[PID:3] ##DotMemory[ \"Snapshot-Saved\"]\nhalf"), uint16(50))
	path := filepath.Join(f.TempDir(), "output")
	f.Fuzz(func(t *testing.T, output []byte, cut uint16) {
		growing := &transcript{path: path}
		for _, length := range []int{int(cut) % (len(output) + 1), len(output)} {
			require.NoError(t, os.WriteFile(path, output[:length], 0o600))
			growing.update()
		}
		require.Equal(t, (&transcript{path: path}).update(), growing.update())
	})
}
