package dotmemory

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line may still choose another.
	os.Exit(m.Run())
}

func TestMessagesAreCountedOnceHoweverTheyArrive(t *testing.T) {
	path := filepath.Join(t.TempDir(), "output")
	saved := []string{`##dotMemory["snapshot-saved",{"pid":3}]`, `##dotMemory["snapshot-saved", {pid: 3}]` + "\r", `[PID:3] ##DotMemory["Snapshot-Saved"]`}
	others := []string{"snapshot-saved", `##dotMemory["connected"]`, `##dotTrace["snapshot-saved"]`, ""}
	rapid.Check(t, func(t *rapid.T) {
		wanted := rapid.SliceOf(rapid.SampledFrom(saved)).Draw(t, "wanted")
		lines := rapid.Permutation(append(rapid.SliceOf(rapid.SampledFrom(others)).Draw(t, "others"), wanted...)).Draw(t, "lines")
		output, reader := strings.Join(lines, "\n")+"\n", &transcript{path: path}
		for _, length := range []int{rapid.IntRange(0, len(output)).Draw(t, "first part"), len(output)} {
			require.NoError(t, os.WriteFile(path, []byte(output[:length]), 0o600))
			reader.update()
		}
		require.Equal(t, len(wanted), reader.heard[snapshotSaved])
	})
}
