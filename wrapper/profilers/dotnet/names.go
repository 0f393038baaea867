package dotnet

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"profwrap/internal/nettrace"
	"profwrap/wrapper/internal/procs"
)

// namesPath holds the target's latest rundown. A killed app sends none, and its last segment gets this one.
func namesPath(dir string) string { return filepath.Join(dir, "names") }

// fetchNames runs an empty session for the sake of its rundown.
func fetchNames(ctx context.Context, dir string, target procs.Process) error {
	session := quietSession
	session.Rundown = true
	s, err := beginTrace(ctx, namesPath(dir), target, session)
	if err != nil {
		return err
	}
	s.stop(ctx, stopPatience)
	return s.stopErr
}

// keepNames takes the rundown of a whole segment.
func keepNames(dir, segmentPath string) error {
	trace, err := os.Open(segmentPath)
	if err != nil {
		return err
	}
	defer trace.Close()
	info, err := trace.Stat()
	if err != nil {
		return err
	}
	names, err := os.CreateTemp(dir, "names-")
	if err != nil {
		return err
	}
	defer os.Remove(names.Name())
	if err := errors.Join(nettrace.ExtractNames(names, trace, info.Size()), names.Close()); err != nil {
		return err
	}
	return os.Rename(names.Name(), namesPath(dir))
}

func repair(dir string, file *os.File, summary nettrace.Summary) error {
	names, err := os.Open(namesPath(dir))
	if err != nil {
		return summary.Repair(file, nil)
	}
	defer names.Close()
	return summary.Repair(file, names)
}
