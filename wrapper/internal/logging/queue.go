package logging

import (
	"bytes"
	"io"
	"time"
)

// Queue is a writer that never blocks: a log collector that stops reading stderr must not stop signals or uploads.
// Lines beyond its capacity are dropped.
type Queue struct {
	lines chan queued
}

type queued struct {
	text    []byte
	written chan struct{}
}

// NewQueue starts copying lines to out.
func NewQueue(out io.Writer) *Queue {
	q := &Queue{lines: make(chan queued, 1024)}
	go func() {
		for line := range q.lines {
			if line.written != nil {
				close(line.written)
				continue
			}
			_, _ = out.Write(line.text) // There is nowhere else to report it.
		}
	}()
	return q
}

func (q *Queue) Write(text []byte) (int, error) {
	select {
	case q.lines <- queued{text: bytes.Clone(text)}:
	default:
	}
	return len(text), nil
}

// Flush waits up to a second for the queued lines to be written.
func (q *Queue) Flush() {
	mark, limit := queued{written: make(chan struct{})}, time.After(time.Second)
	select {
	case q.lines <- mark:
	case <-limit:
		return
	}
	select {
	case <-mark.written:
	case <-limit:
	}
}
