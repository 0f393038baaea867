package dir

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"profwrap/uploaders"
)

func (s *store) List(ctx context.Context, prefix string, visit func(uploaders.Object) error) error {
	if err := uploaders.CheckName(prefix + "*"); err != nil {
		return err
	}
	folder, start := path.Split(prefix)
	return s.walk(ctx, folder, start, visit)
}

// walk follows links to files, but not to folders, which could loop.
func (s *store) walk(ctx context.Context, folder, start string, visit func(uploaders.Object) error) error {
	entries, err := os.ReadDir(s.URL(folder))
	// A volume's lost+found is root's alone, and holds nothing of ours.
	if isAbsent(err) || errors.Is(err, fs.ErrPermission) && path.Base(folder) == "lost+found" {
		return nil
	}
	if err != nil {
		return explainReading(err)
	}
	for _, entry := range entries {
		name := folder + entry.Name()
		switch {
		case ctx.Err() != nil:
			return explainReading(context.Cause(ctx))
		case !strings.HasPrefix(entry.Name(), start):
		case entry.IsDir():
			err = s.walk(ctx, name+"/", "", visit)
		default:
			err = s.visitFile(name, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *store) visitFile(name string, visit func(uploaders.Object) error) error {
	info, err := os.Stat(s.URL(name))
	switch {
	case isAbsent(err):
		return nil
	case err != nil:
		return explainReading(err)
	case !info.Mode().IsRegular():
		return nil
	default:
		return visit(uploaders.Object{Name: name, Bytes: info.Size(), Modified: info.ModTime()})
	}
}

func (s *store) Open(_ context.Context, name string) (io.ReadCloser, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	// Opening a pipe would block.
	if info, err := os.Stat(s.URL(name)); err == nil && !info.Mode().IsRegular() {
		return nil, uploaders.ErrNotFound
	}
	file, err := os.Open(s.URL(name))
	if isAbsent(err) {
		return nil, uploaders.ErrNotFound
	}
	if err != nil {
		return nil, explainReading(err)
	}
	return file, nil
}

func (s *store) Replace(ctx context.Context, name string, content []byte) error {
	if err := checkName(name); err != nil {
		return err
	}
	final := s.URL(name)
	temporary := filepath.Join(filepath.Dir(final), ".profwrap-"+rand.Text()+".tmp")
	if err := os.MkdirAll(filepath.Dir(final), 0o777); err != nil {
		return explain(s.root, err)
	}
	if err := write(ctx, nil, temporary, bytes.NewReader(content)); err != nil {
		return explain(s.root, err)
	}
	if err := s.ops.rename(temporary, final); err != nil {
		_ = os.Remove(temporary) // The failure to rename is the one to report.
		return explain(s.root, err)
	}
	return nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP)
}

func explainReading(err error) error {
	failure := &uploaders.Error{Cause: "cannot read: " + err.Error(), Remedy: "check the mount and the server behind it", Err: err}
	if errors.Is(err, fs.ErrPermission) {
		failure.Permanent, failure.Remedy = true, "let this user read it, or run as one who may"
	}
	return failure
}
