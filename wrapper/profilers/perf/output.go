package perf

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"profwrap/internal/formats"
	"profwrap/internal/perffile"
	"profwrap/wrapper/internal/problem"
	"profwrap/wrapper/profilers"
	"profwrap/wrapper/profilers/internal/tool"
)

const dataName = "perf.data"

// finish goes by perf's status, since the format has no end mark. perf raises SIGINT again when it has obeyed it.
func finish(run tool.EndedRun) ([]profilers.File, error) {
	var trouble error
	if run.Status != nil && !run.DiedOf(unix.SIGINT) {
		said := strings.TrimPrefix(tool.LastWords(tool.RunLog(run.Dir)), enabledMessage)
		trouble = problem.New(fmt.Errorf("perf failed (%w)%s", run.Status, said), "check the container's memory limit and the spool's disk")
	}
	files, err := collect(run.Dir, trouble)
	return files, errors.Join(trouble, err)
}

// collect cuts off a half-written record, which perf would not read past.
func collect(dir string, trouble error) ([]profilers.File, error) {
	path := filepath.Join(dir, dataName)
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) { // It has been handed over.
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	summary, fault := perffile.Scan(file)
	if summary.WholeBytes == 0 {
		return nil, fmt.Errorf("perf left no profile: %w", fault)
	}
	if fault != nil {
		err = file.Truncate(summary.WholeBytes)
	}
	if trouble == nil {
		trouble = fault
	}
	return []profilers.File{profilers.Profile(path, "."+dataName, formats.JudgeProfile(summary.Samples, trouble))}, err
}
