package jfr

import (
	"errors"
	"fmt"
	"io"
	"os"

	"profwrap/internal/formats"
	"profwrap/internal/jfrfile"
)

// writeSegment copies chunks into one scrubbed file. It returns no verdict if none was readable, and an error for
// those that were left out.
func writeSegment(path string, chunks []chunk) (*formats.Verdict, error) {
	segment, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer segment.Close()
	var size int64
	var samples int
	var missing, leftOut error
	for _, c := range chunks {
		count, err := appendChunk(segment, size, c)
		switch {
		case errors.Is(err, jfrfile.ErrNotFlushed):
			missing = errors.New("the JVM's last chunk is missing: it had flushed none of it")
		case err != nil:
			leftOut = fmt.Errorf("a JFR chunk was left out: %w", err)
		case c.isOpen():
			missing = errors.New("recovered from an open chunk: what the JVM had not flushed, about a second, is missing")
			fallthrough
		default:
			size, samples = size+c.header.Size, samples+count
		}
	}
	if leftOut != nil {
		missing = leftOut
	}
	if size == 0 {
		os.Remove(path)
		return nil, missing
	}
	if err := segment.Truncate(size); err != nil {
		return nil, err
	}
	verdict := formats.JudgeProfile(samples, missing)
	return &verdict, leftOut
}

// appendChunk checks and scrubs the copy, since the original may be part of the app's own recording.
func appendChunk(segment *os.File, offset int64, c chunk) (samples int, err error) {
	if c.err != nil {
		return 0, c.err
	}
	if err := jfrfile.CopyChunk(io.NewOffsetWriter(segment, offset), c.file, 0, c.header); err != nil {
		return 0, err
	}
	summary, err := jfrfile.Scan(io.NewSectionReader(segment, offset, c.header.Size), c.header.Size)
	if err != nil {
		return 0, err
	}
	return summary.Samples, summary.Scrub(io.NewOffsetWriter(segment, offset))
}
