package statsdjvm

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"profwrap/internal/formats"
	"profwrap/wrapper/profilers"
)

const (
	extension = ".folded"
	// A segment has these names in turn, and salvage looks for each.
	openFile, closedFile, segmentFile = "open", "closed", "segment"
	maxMergeBytes                     = 8 << 20
)

// journal keeps reports on disk as they come, where they cost no memory and outlive the recorder. While it is not
// open, it drops them.
type journal struct {
	dir string

	mutex     sync.Mutex
	file      *os.File
	size      int64
	withLines bool
	loss      error
}

func (j *journal) open(withLines bool) error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.withLines = withLines
	return j.create()
}

func (j *journal) create() (err error) {
	j.size, j.loss = 0, nil
	j.file, err = os.OpenFile(filepath.Join(j.dir, openFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	return err
}

func (j *journal) add(p point) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.file == nil {
		return
	}
	line := p.folded(j.withLines)
	if _, err := j.file.WriteAt([]byte(line), j.size); err != nil {
		j.loss = fmt.Errorf("a report of the agent's could not be kept: %w", err)
		_ = j.file.Truncate(j.size) // merge drops a torn last line anyway.
		return
	}
	j.size += int64(len(line))
}

func (j *journal) noteLoss(err error) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.loss = err
}

func (j *journal) isEmpty() bool {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.file != nil && j.size == 0 && j.loss == nil
}

func (j *journal) discard() {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.file.Close()
	j.file = nil
	os.Remove(filepath.Join(j.dir, openFile))
}

// take returns what has come since the last time. It merges without the lock, so that the agent need not wait.
func (j *journal) take(reopen bool) ([]profilers.File, error) {
	closed := filepath.Join(j.dir, closedFile)
	j.mutex.Lock()
	loss := j.loss
	j.file.Close()
	j.file = nil
	err := os.Rename(filepath.Join(j.dir, openFile), closed)
	if reopen {
		err = errors.Join(err, j.create())
	}
	j.mutex.Unlock()
	file, mergeErr := mergeFile(closed, filepath.Join(j.dir, segmentFile), loss)
	if mergeErr != nil {
		return nil, errors.Join(err, mergeErr)
	}
	return []profilers.File{file}, err
}

func salvageJournal(dir string) (files []profilers.File, failure error) {
	loss := errors.New("the recorder died, and what the agent reported after that is missing")
	names := []string{segmentFile, openFile}
	if _, err := os.Stat(filepath.Join(dir, closedFile)); err == nil {
		names[0] = closedFile // The segment was still being merged from it.
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err != nil || info.Size() == 0 {
			continue
		}
		if file, err := mergeFile(path, path+extension, loss); err != nil {
			failure = err
		} else {
			files = append(files, file)
		}
	}
	return files, failure
}

// mergeFile replaces one file with the other.
func mergeFile(from, to string, loss error) (profilers.File, error) {
	source, err := os.Open(from)
	if err != nil {
		return profilers.File{}, err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return profilers.File{}, err
	}
	samples, err := merge(target, source, maxMergeBytes)
	if err := errors.Join(err, target.Close(), os.Remove(from)); err != nil {
		return profilers.File{}, err
	}
	return profilers.Profile(to, extension, formats.JudgeProfile(samples, loss)), nil
}

// merge adds up equal stacks within limit bytes of memory. Beyond that a stack may get several lines, which readers
// of the format add up themselves.
func merge(to io.Writer, from io.Reader, limit int) (samples int, err error) {
	const entryOverhead = 64
	reader, writer := bufio.NewReader(from), bufio.NewWriter(to)
	counts, held := map[string]int{}, 0
	flush := func() {
		for _, stack := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintln(writer, stack, counts[stack]) // Flush reports its errors.
		}
		clear(counts)
		held = 0
	}
	for {
		line, err := reader.ReadString('\n')
		if err != nil {
			if errors.Is(err, io.EOF) { // A line without its end is dropped.
				err = nil
			}
			flush()
			return samples, cmp.Or(err, writer.Flush())
		}
		space := strings.LastIndexByte(line, ' ')
		count, err := strconv.Atoi(line[space+1 : len(line)-1])
		if space < 0 || err != nil {
			return samples, errors.New("the journal of the agent's reports is damaged")
		}
		if _, known := counts[line[:space]]; !known {
			held += len(line) + entryOverhead
		}
		counts[line[:space]] += count
		if samples += count; held > limit {
			flush()
		}
	}
}
