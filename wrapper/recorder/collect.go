package recorder

import (
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"profwrap/internal/formats"
	"profwrap/wrapper/internal/problem"
	"profwrap/wrapper/internal/spool"
	"profwrap/wrapper/manifest"
)

const maxCollected = 1000

// collect queues the app's own files, where they lie. A folder stands for all that is below it.
func (r *run) collect(globs []string) {
	if len(globs) == 0 {
		return
	}
	seen := map[string]bool{}
	for _, entry := range slices.Concat(r.spool.Done(), r.spool.Run().Pending) {
		seen[entry.Source] = entry.InPlace // A first recorder may have got this far.
	}
	count := 0
	for _, glob := range globs {
		if info, err := os.Stat(glob); err == nil && info.IsDir() {
			glob += "/**"
		}
		matched := false
		base, pattern := doublestar.SplitPattern(filepath.Clean(glob))
		err := doublestar.GlobWalk(os.DirFS(base), pattern, func(name string, _ fs.DirEntry) error {
			path := absolute(filepath.Join(base, name))
			if matched = true; seen[path] || strings.HasPrefix(path, r.spool.Path()+"/") {
				return nil
			}
			if count++; count > maxCollected {
				return problem.New(fmt.Errorf("PROFWRAP_COLLECT matches more than the limit of %d files", maxCollected), "narrow the globs")
			}
			seen[path] = true
			r.collectFile(path)
			return nil
		}, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
		if err != nil {
			r.problem(slog.LevelError, err, "the rest are not uploaded")
			return
		}
		if !matched {
			r.log.Info("nothing matches this glob of PROFWRAP_COLLECT", "glob", glob)
		}
	}
}

func (r *run) collectFile(path string) {
	entry := newEntry(path, filepath.Base(path), manifest.KindFile, formats.Verdict{})
	if file, size, err := spool.OpenSized(path); err == nil { // Otherwise the upload names it as lost.
		defer file.Close()
		verdict := formats.Check(progressReader{file, r.progress}, size)
		if entry = newEntry(path, entry.Name, entry.Kind, verdict); verdict.Extension == ".hprof" || size > 256<<20 {
			entry.Kind = manifest.KindDump
		}
		entry.Bytes = size
	}
	entry.InPlace = true
	r.enqueue(entry, false)
}

// progressReader keeps the init waiting while we read a large file.
type progressReader struct {
	io.ReaderAt
	progress func()
}

func (p progressReader) ReadAt(buffer []byte, offset int64) (int, error) {
	p.progress()
	return p.ReaderAt.ReadAt(buffer, offset)
}
