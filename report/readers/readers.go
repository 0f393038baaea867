// Package readers turns profiles of every format that profview takes into weighted stacks.
package readers

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"profwrap/report/stacks"
)

// unknownFrame stands for code without a name, and for a sample without a stack.
const unknownFrame = "[unknown]"

// maxUnpackedBytes bounds the temporary file that a gzip file becomes.
const maxUnpackedBytes = 8 << 30

// NoEventError says that a file is sound, but holds none of the event that was asked for.
type NoEventError struct {
	// Has is empty if the file has no samples at all.
	Has []stacks.Event
}

func (e *NoEventError) Error() string {
	if len(e.Has) == 0 {
		return "it holds no samples"
	}
	names := make([]string, len(e.Has))
	for i, event := range e.Has {
		names[i] = string(event)
	}
	return "it holds only these events: " + strings.Join(names, ", ")
}

// input is an uncompressed file, whose reads fail once the context has ended.
type input struct {
	*io.SectionReader
	path string
}

// reader visits the stacks of one event, and returns all the events that the file has.
type reader func(ctx context.Context, file input, event stacks.Event, visit stacks.Visit) ([]stacks.Event, error)

// Read visits a file's stacks of one event; the same stack may come more than once. After an error, what was
// visited must be discarded. It is safe for concurrent use.
func Read(ctx context.Context, path string, event stacks.Event, visit stacks.Visit) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // One odd file must not cost the merge of a thousand.
			err = fmt.Errorf("its reader failed: %v", cause)
		}
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()
	file, read, cleanup, err := open(ctx, path)
	if err != nil {
		return err
	}
	defer cleanup()
	visited := false
	has, err := read(ctx, file, event, func(frames []string, weight int64) {
		if len(frames) == 0 {
			frames = []string{unknownFrame}
		}
		if weight > 0 {
			visited = true
			visit(frames, weight)
		}
	})
	if err == nil && !visited {
		return &NoEventError{Has: slices.DeleteFunc(has, func(other stacks.Event) bool { return other == event })}
	}
	return err
}

func open(ctx context.Context, path string) (_ input, _ reader, cleanup func(), err error) {
	file, err := os.Open(path)
	if err != nil {
		return input{}, nil, nil, err
	}
	cleanup = func() { file.Close() }
	in, read, err := recognise(ctx, file)
	if errors.Is(err, errCompressed) {
		defer file.Close()
		return unpack(ctx, in)
	}
	if err != nil {
		cleanup()
	}
	return in, read, cleanup, err
}

func recognise(ctx context.Context, file *os.File) (input, reader, error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return input{}, nil, err
	case !info.Mode().IsRegular():
		return input{}, nil, errors.New("it is not a regular file")
	}
	in := input{io.NewSectionReader(cancellable{ctx, file}, 0, info.Size()), file.Name()}
	start := make([]byte, min(info.Size(), sniffBytes))
	if _, err := file.ReadAt(start, 0); err != nil {
		return input{}, nil, err
	}
	read, err := detect(start, filepath.Ext(in.path))
	return in, read, err
}

// unpack goes through a file, since perf needs a path and JFR's chunks are found by their offsets.
func unpack(ctx context.Context, packed input) (_ input, _ reader, cleanup func(), err error) {
	unzipped, err := gzip.NewReader(packed)
	if err != nil {
		return input{}, nil, nil, gzipError(err)
	}
	content := bufio.NewReaderSize(unzipped, sniffBytes)
	start, err := content.Peek(sniffBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return input{}, nil, nil, gzipError(err)
	}
	read, err := detect(start, filepath.Ext(strings.TrimSuffix(packed.path, ".gz")))
	if err != nil {
		return input{}, nil, nil, err
	}
	file, err := os.CreateTemp("", "profview-unpacked-")
	if err != nil {
		return input{}, nil, nil, fmt.Errorf("it cannot be unpacked: %w", err)
	}
	cleanup = func() {
		file.Close()
		os.Remove(file.Name())
	}
	size, err := io.Copy(file, io.LimitReader(content, maxUnpackedBytes+1))
	if size > maxUnpackedBytes {
		err = errors.New("it holds more than 8 GiB. To fix: unpack it first")
	}
	if err != nil {
		cleanup()
		return input{}, nil, nil, gzipError(err)
	}
	return input{io.NewSectionReader(cancellable{ctx, file}, 0, size), file.Name()}, read, cleanup, nil
}

func gzipError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the gzip file is cut short")
	}
	return fmt.Errorf("the gzip file cannot be unpacked: %w", err)
}

type cancellable struct {
	ctx  context.Context
	file io.ReaderAt
}

func (c cancellable) ReadAt(buffer []byte, offset int64) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.file.ReadAt(buffer, offset)
}

// eventsIn lists the events whose bit is in a format's set of measures.
func eventsIn[M ~uint8](has M, measures map[stacks.Event]M) (events []stacks.Event) {
	for event, measure := range measures {
		if has&measure != 0 {
			events = append(events, event)
		}
	}
	slices.Sort(events)
	return events
}
