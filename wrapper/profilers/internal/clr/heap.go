package clr

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"profwrap/internal/nettrace"
	"profwrap/wrapper/internal/problem"
	"profwrap/wrapper/internal/procs"
)

const (
	gcEnd, heapObjects = 2, 18
	// heapBufferMiB is large because the runtime walks the whole heap before it sends anything.
	heapBufferMiB = 1024
	heapPatience  = 10 * time.Second
)

// HeapTrace writes a trace of every live object's type, size and references, but not its content. The app stands
// still for a full collection, and holds the events in its own memory meanwhile. nettrace.Scan judges the result.
func HeapTrace(ctx context.Context, process procs.Process, output io.Writer) error {
	events, feed := io.Pipe()
	walked := make(chan error, 1)
	go func() {
		walked <- awaitHeapWalk(events)
		_, _ = io.Copy(io.Discard, events) // The rest goes only to output.
	}()
	defer feed.Close()
	trace, err := StartTrace(ctx, process, Session{
		Providers: []Provider{{Name: nettrace.RuntimeProvider, Keywords: GC | heapSnapshot, Verbosity: Verbose}},
		BufferMiB: heapBufferMiB, Rundown: true,
	}, failingTogether{output, feed})
	if err != nil {
		return err
	}
	go func() {
		<-trace.Done()
		feed.Close()
	}()
	select {
	case err = <-walked:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	// Even a cancelled trace is stopped: the session holds the app's memory.
	return cmp.Or(trace.Stop(context.WithoutCancel(ctx), heapPatience), err)
}

// failingTogether also ends the pipe when the output fails, so that its reader does not wait for more.
type failingTogether struct {
	output io.Writer
	pipe   *io.PipeWriter
}

func (w failingTogether) Write(data []byte) (int, error) {
	if length, err := w.output.Write(data); err != nil {
		w.pipe.CloseWithError(err)
		return length, err
	}
	return w.pipe.Write(data)
}

// awaitHeapWalk returns at the end of the collection that listed the objects. The stream does not end by itself.
func awaitHeapWalk(stream io.Reader) error {
	reader, err := nettrace.NewReader(stream)
	for walking := false; err == nil; {
		var event nettrace.Event
		switch event, err = reader.Next(); {
		case err != nil:
		case event.Is(nettrace.RuntimeProvider, heapObjects):
			walking = true
		case walking && event.Is(nettrace.RuntimeProvider, gcEnd):
			return nil
		}
	}
	return fmt.Errorf("the heap trace ended before the collection did: %w", err)
}

// DumpKind says how much of a process a dump holds.
type DumpKind uint32

// The protocol's kinds.
const (
	MiniDump DumpKind = iota + 1
	HeapDump
	TriageDump
	FullDump
)

// Dump has the runtime write a core file at an absolute path that the process's user can write. The file holds the
// environment, and the runtime's createdump reports on the app's stdout.
func Dump(ctx context.Context, process procs.Process, path string, kind DumpKind) error {
	const quiet = 0
	template := strings.ReplaceAll(path, "%", "%%")
	answer, err := call(ctx, process, createCoreDump, payload{}.string(template).uint32(uint32(kind)).uint32(quiet))
	if err == nil && resultOf(answer) != 0 {
		err = resultOf(answer)
	}
	if err == nil { // The answer alone does not prove that there is a file.
		err = process.AsOwner(func() error {
			_, err := os.Lstat(path)
			return err
		})
	}
	if err != nil {
		return problem.New(fmt.Errorf("the runtime wrote no dump: %w", err),
			"keep createdump beside the runtime, allow it ptrace, and leave room in PROFWRAP_SPOOL_DIR")
	}
	return nil
}
