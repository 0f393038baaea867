package spool

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// WriteJSON replaces a file in one step. It does not sync: the faults that we survive leave the kernel running.
func WriteJSON[T any](path string, value T) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// DirBytes is the size of the files below dir. Hard links share theirs.
func DirBytes(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, _ error) error { // Files come and go as we walk.
		if entry != nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				total += info.Size() / max(1, int64(info.Sys().(*syscall.Stat_t).Nlink))
			}
		}
		return nil
	})
	return total
}

// makePassableDir creates a folder that an app behind gosu can pass through, whatever the umask.
func makePassableDir(dir string) error {
	if err := os.Mkdir(dir, 0o711); err != nil {
		if errors.Is(err, fs.ErrExist) {
			return nil
		}
		return err
	}
	_ = os.Chmod(dir, 0o711) // Some network file systems have no modes.
	return nil
}

// OpenRegular opens a regular file for reading. It follows only the symlinks that we or root made, so that an app
// with fewer rights cannot have us upload a file that it may not read.
func OpenRegular(path string) (*os.File, error) {
	const maxLinks = 40
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	fail := func(err error) (*os.File, error) { return nil, &fs.PathError{Op: "open", Path: path, Err: err} }
	at, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return fail(err)
	}
	defer func() { unix.Close(at) }()
	var stat unix.Stat_t
	for rest, links := splitPath(absolute), 0; len(rest) > 0; {
		next, err := unix.Openat(at, rest[0], unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return fail(err)
		}
		if rest = rest[1:]; unix.Fstat(next, &stat) == nil && stat.Mode&unix.S_IFMT != unix.S_IFLNK {
			unix.Close(at)
			at = next
			continue
		}
		target := make([]byte, unix.PathMax)
		length, err := unix.Readlinkat(next, "", target)
		unix.Close(next)
		switch links++; {
		case err != nil:
			return fail(err)
		case links > maxLinks:
			return fail(unix.ELOOP)
		case stat.Uid != 0 && int(stat.Uid) != os.Geteuid():
			return fail(fmt.Errorf("the path has a symlink of user %d, which is not followed", stat.Uid))
		}
		rest = append(splitPath(string(target[:length])), rest...)
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return fail(errors.New("not a regular file"))
	}
	file, err := os.Open(fmt.Sprintf("/proc/self/fd/%d", at))
	if err != nil {
		return fail(errors.Unwrap(err))
	}
	return file, nil
}

// OpenSized is OpenRegular, and gives the size too.
func OpenSized(path string) (*os.File, int64, error) {
	file, err := OpenRegular(path)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, 0, err
	}
	return file, info.Size(), nil
}

// splitPath starts an absolute path with "/", which takes openat back to the root.
func splitPath(path string) []string {
	parts := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	if filepath.IsAbs(path) {
		return append([]string{"/"}, parts...)
	}
	return parts
}

// Disk is the file system that a spool is on.
type Disk struct {
	Free, Total int64
	// InMemory says that its files count against the container's memory limit.
	InMemory bool
}

// DiskOf looks at the file system that holds dir.
func DiskOf(dir string) (Disk, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return Disk{Free: int64(stat.Bavail) * stat.Bsize, Total: int64(stat.Blocks) * stat.Bsize, InMemory: stat.Type == unix.TMPFS_MAGIC}, err
}

// Spare is the free space less a reserve in which a profiler can finish: a JVM exits if it cannot write its recording.
func (d Disk) Spare() int64 {
	return d.Free - min(64<<20, d.Total/4)
}
