package dir

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"profwrap/uploaders"
)

// A lock is held for two system calls, so one this old was left by a crash.
const staleLock = 2 * time.Minute

// operations are the calls that a file system may lack.
type operations struct {
	renameNoReplace, link, rename func(from, to string) error
}

// publish gives a finished file its final name, in the safest way that the file system has.
// It returns errors.ErrUnsupported if there is none.
func (o operations) publish(ctx context.Context, temporary, final string) error {
	for _, way := range []func(from, to string) error{o.renameNoReplace, o.linkOnce, o.renameLocked} {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err := way(temporary, final); !unsupported(err) {
			return taken(err)
		}
	}
	return errors.ErrUnsupported
}

// unsupported knows the many ways in which file systems and seccomp filters say so.
func unsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, fs.ErrPermission) ||
		errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EXDEV) || errors.Is(err, syscall.EMLINK)
}

func (o operations) linkOnce(temporary, final string) error {
	err := o.link(temporary, final)
	if errors.Is(err, fs.ErrExist) && sameFile(temporary, final) {
		return nil // NFS repeated the call after losing its answer.
	}
	return err
}

func sameFile(a, b string) bool {
	infoA, errA := os.Lstat(a)
	infoB, errB := os.Lstat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// renameLocked keeps other writers out between the check and a rename that would replace their file.
func (o operations) renameLocked(temporary, final string) error {
	path := lockPath(final)
	lock, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		if info, err := os.Lstat(path); err == nil && time.Since(info.ModTime()) > staleLock {
			_ = os.Remove(path) // The next attempt shows whether it worked.
		}
		return &uploaders.Error{Cause: "another writer is creating " + final, Remedy: "if there is none, remove " + path}
	}
	if err != nil {
		return err
	}
	defer os.Remove(path)
	if err := lock.Close(); err != nil {
		return err
	}
	if err := checkFree(final); err != nil {
		return err
	}
	return o.rename(temporary, final)
}

// lockPath has a fixed length, since the file's own name may be as long as names can be.
func lockPath(final string) string {
	sum := sha256.Sum256([]byte(filepath.Base(final)))
	return filepath.Join(filepath.Dir(final), fmt.Sprintf(".profwrap-%x.lock", sum[:12]))
}

func checkFree(path string) error {
	_, err := os.Lstat(path)
	switch {
	case err == nil:
		return uploaders.ErrExists
	case errors.Is(err, fs.ErrNotExist):
		return nil
	default:
		return err
	}
}

func taken(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return uploaders.ErrExists
	}
	return err
}
