// Package dir stores objects as files in a directory, which may be a network or FUSE mount.
package dir

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"profwrap/uploaders"
	"profwrap/uploaders/internal/watch"
)

type store struct {
	root string
	ops  operations
	// inPlace is set once the file system has shown that it cannot rename.
	inPlace atomic.Bool
}

// Open returns the store for a directory, which is made when the first file is.
func Open(_ context.Context, destination uploaders.Destination) (uploaders.Browser, error) {
	root, err := filepath.Abs(filepath.FromSlash(destination.Prefix))
	if err != nil {
		return nil, explain(destination.Prefix, err)
	}
	return &store{root: root, ops: operations{renameNoReplace, os.Link, os.Rename}}, nil
}

func (s *store) URL(name string) string { return filepath.Join(s.root, filepath.FromSlash(name)) }

func checkName(name string) error {
	if err := uploaders.CheckName(name); err != nil {
		return err
	}
	if !filepath.IsLocal(filepath.FromSlash(name)) {
		return &uploaders.Error{Cause: name + " cannot be a file's name on this system", Remedy: "choose another name", Permanent: true}
	}
	return nil
}

func (s *store) Create(ctx context.Context, name string, body uploaders.Body) error {
	if err := checkName(name); err != nil {
		return err
	}
	// Some FUSE mounts send the whole file only when it is closed.
	ctx, dog := watch.Transfer(watch.Assembling(ctx, body.Size()))
	defer dog.Stop()
	// Nothing interrupts a call into a hung mount, so it is left behind.
	done := make(chan error, 1)
	go func() { done <- s.create(ctx, dog, s.URL(name), body) }()
	select {
	case err := <-done:
		if err == nil || errors.Is(err, uploaders.ErrExists) {
			return err
		}
		if ctx.Err() == nil {
			return explain(s.root, err)
		}
	case <-ctx.Done():
	}
	return explain(s.root, context.Cause(ctx))
}

func (s *store) create(ctx context.Context, dog *watch.Dog, final string, body uploaders.Body) error {
	folder := filepath.Dir(final)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	if err := checkFree(final); err != nil {
		return err
	}
	if !s.inPlace.Load() {
		temporary := filepath.Join(folder, ".profwrap-"+rand.Text()+".tmp")
		if err := write(ctx, dog, temporary, body); err != nil {
			return err
		}
		err := s.ops.publish(ctx, temporary, final)
		_ = os.Remove(temporary) // Gone already, unless it was linked or refused.
		if !errors.Is(err, errors.ErrUnsupported) {
			syncFolder(folder)
			return err
		}
		s.inPlace.Store(true)
	}
	return taken(write(ctx, dog, final, body))
}

// write makes a new file, and leaves none if it fails.
func write(ctx context.Context, dog *watch.Dog, path string, body uploaders.Body) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	err = fill(ctx, dog, file, body)
	// NFS and FUSE may report a failed write only now.
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		_ = os.Remove(path) // The failure to write is the one to report.
	}
	return err
}

func fill(ctx context.Context, dog *watch.Dog, file *os.File, body uploaders.Body) error {
	source := uploaders.Section(body, 0, body.Size())
	buffer := make([]byte, 256<<10)
	for ctx.Err() == nil {
		n, readErr := source.Read(buffer)
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		if _, err := file.Write(buffer[:n]); err != nil {
			return err
		}
		dog.Sent(n)
		if readErr != nil {
			if err := file.Sync(); !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EINVAL) {
				return err
			}
			return nil
		}
	}
	return ctx.Err()
}

// syncFolder makes the new name outlast a power cut, on the systems that can.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

func explain(root string, err error) error {
	if failure, ok := errors.AsType[*uploaders.Error](err); ok {
		return failure
	}
	// The temporary file's name would only distract.
	cause := err
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		cause = errno
	}
	failure := &uploaders.Error{Cause: "cannot write in " + root + ": " + cause.Error(), Err: err}
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		failure.Permanent, failure.Remedy = true, "mount a volume there that this user may write to, or choose another destination"
	case errors.Is(err, syscall.ENOTDIR), errors.Is(err, fs.ErrExist), errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ELOOP):
		failure.Permanent, failure.Remedy = true, "name a directory, or a place where one can be made"
	case errors.Is(err, syscall.ENAMETOOLONG), errors.Is(err, syscall.EINVAL), errors.Is(err, syscall.EFBIG), errors.Is(err, errors.ErrUnsupported):
		failure.Permanent, failure.Remedy = true, "choose a shorter, plainer name, or a file system that can hold this file"
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		failure.Remedy = "free some space on that volume"
	default:
		failure.Unsure, failure.Remedy = true, "check the mount and the server behind it"
	}
	return failure
}
