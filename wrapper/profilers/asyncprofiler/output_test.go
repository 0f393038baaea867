package asyncprofiler

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"profwrap/wrapper/internal/procs"
)

func TestOnlyTheJVMsOwnRegularFilesAreRead(t *testing.T) {
	target := filepath.Join(t.TempDir(), "target")
	require.NoError(t, os.WriteFile(target, make([]byte, 100), 0o600))
	for name, c := range map[string]struct {
		plant func(path string) error
		owner int
		cause string
	}{
		"its own file":        {func(path string) error { return os.Link(target, path) }, os.Geteuid(), "not a JFR chunk"},
		"a symlink":           {func(path string) error { return os.Symlink(target, path) }, os.Geteuid(), "symbolic links"},
		"a pipe":              {func(path string) error { return unix.Mkfifo(path, 0o600) }, os.Geteuid(), "not a regular file"},
		"another user's file": {func(path string) error { return os.Link(target, path) }, os.Geteuid() + 1, "not a regular file of user"},
	} {
		t.Run(name, func(t *testing.T) {
			out, err := newOutput(t.TempDir(), procs.Process{UID: os.Geteuid()})
			require.NoError(t, err)
			out.state.Owner = c.owner
			require.NoError(t, c.plant(filepath.Join(out.folder(), "1.jfr")))
			files, err := out.take("")
			assert.Empty(t, files)
			assert.ErrorContains(t, err, c.cause)
		})
	}
}
