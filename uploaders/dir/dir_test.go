package dir

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"profwrap/uploaders"
)

func lacking(errno syscall.Errno) func(from, to string) error {
	return func(from, to string) error { return &os.LinkError{Old: from, New: to, Err: errno} }
}

var (
	likeNFS        = operations{lacking(syscall.EINVAL), os.Link, os.Rename}
	likeFUSE       = operations{lacking(syscall.EINVAL), lacking(syscall.EPERM), os.Rename}
	likeBucketFUSE = operations{lacking(syscall.EINVAL), lacking(syscall.ENOTSUP), lacking(syscall.ENOSYS)}
)

type spyingBody struct {
	uploaders.Body
	onRead func()
}

func (b spyingBody) ReadAt(p []byte, offset int64) (int, error) {
	b.onRead()
	return b.Body.ReadAt(p, offset)
}

func TestPoorFileSystems(t *testing.T) {
	repeatedLink := func(from, to string) error {
		_ = os.Link(from, to) // The call whose answer NFS lost.
		return os.Link(from, to)
	}
	for name, c := range map[string]struct {
		ops    operations
		hidden bool
	}{
		"local":            {operations{renameNoReplace, os.Link, os.Rename}, true},
		"links only":       {likeNFS, true},
		"repeated link":    {operations{lacking(syscall.EINVAL), repeatedLink, os.Rename}, true},
		"plain rename":     {likeFUSE, true},
		"no rename at all": {likeBucketFUSE, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := &store{root: t.TempDir(), ops: c.ops}
			var visible atomic.Bool
			require.NoError(t, s.Create(t.Context(), "mine", spyingBody{strings.NewReader("mine"), func() {
				visible.Store(checkFree(s.URL("mine")) != nil)
			}}))
			assert.Equal(t, c.hidden, !visible.Load(), "whether the unfinished file was hidden")

			// A rival takes the name after the first check.
			rival := func() { assert.NoError(t, os.WriteFile(s.URL("theirs"), []byte("theirs"), 0o600)) }
			if !c.hidden {
				rival()
			}
			require.ErrorIs(t, s.Create(t.Context(), "theirs", spyingBody{strings.NewReader("mine"), rival}), uploaders.ErrExists)

			entries, err := os.ReadDir(s.root)
			require.NoError(t, err)
			require.Len(t, entries, 2)
			for _, entry := range entries {
				content, err := os.ReadFile(s.URL(entry.Name()))
				require.NoError(t, err)
				assert.Equal(t, entry.Name(), string(content))
			}
		})
	}
}

func TestLockIsRespectedUntilStale(t *testing.T) {
	s := &store{root: t.TempDir(), ops: likeFUSE}
	lock := lockPath(s.URL("name"))
	require.NoError(t, os.WriteFile(lock, nil, 0o600))
	retries := 0
	require.NoError(t, uploaders.WithRetry(s, uploaders.RetryOptions{MaxPause: time.Millisecond, OnRetry: func(string, error) {
		if retries++; retries == 3 {
			assert.NoError(t, os.Chtimes(lock, time.Time{}, time.Now().Add(-time.Hour)))
		}
	}}).Create(t.Context(), "name", bytes.NewReader(nil)))
	assert.Equal(t, 4, retries)
	assert.NoFileExists(t, lock)
}

func TestHungMountDoesNotHoldTheCaller(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	release := make(chan struct{})
	defer close(release)
	hang := sync.OnceValue(func() error {
		cancel()
		<-release
		return syscall.EIO
	})
	s := &store{root: t.TempDir(), ops: operations{renameNoReplace: func(_, _ string) error { return hang() }}}
	require.ErrorIs(t, s.Create(ctx, "name", bytes.NewReader(nil)), context.Canceled)
}

func TestFailures(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	failing := func(errno syscall.Errno) *store {
		return &store{root: t.TempDir(), ops: operations{renameNoReplace: lacking(errno)}}
	}
	for remedy, c := range map[string]struct {
		store     *store
		permanent bool
	}{
		"name a directory": {&store{root: file}, true},
		"mount a volume":   {failing(syscall.EROFS), true},
		"free some space":  {failing(syscall.ENOSPC), false},
		"check the mount":  {failing(syscall.ESTALE), false},
	} {
		err := c.store.Create(t.Context(), "name", bytes.NewReader(nil))
		require.NotErrorIs(t, err, uploaders.ErrExists)
		assert.ErrorContains(t, err, c.store.root)
		assert.Contains(t, uploaders.Remedy(err), remedy)
		assert.Equal(t, c.permanent, uploaders.IsPermanent(err), remedy)
	}
}
