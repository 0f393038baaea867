package readers

import (
	"context"
	"sync"

	"profwrap/internal/jfrfile"
	"profwrap/report/stacks"
)

var jfrMeasures = map[stacks.Event]jfrfile.Measure{
	stacks.CPU: jfrfile.CPU, stacks.Wall: jfrfile.Wall, stacks.Alloc: jfrfile.Alloc, stacks.Lock: jfrfile.Lock,
}

// maxCachedNames bounds each reader's cache at a few MiB.
const maxCachedNames = 1 << 15

// jfrReaders carry their buffers and names from file to file: a job's executors all run the same code.
var jfrReaders = sync.Pool{New: func() any {
	names := map[[2]string]string{}
	return &jfrfile.SampleReader{Name: func(class, method string) string {
		name, known := names[[2]string{class, method}]
		if !known {
			if len(names) >= maxCachedNames {
				clear(names)
			}
			name = javaFrame(class, method)
			names[[2]string{class, method}] = name
		}
		return name
	}}
}}

func readJFR(_ context.Context, file input, event stacks.Event, visit stacks.Visit) ([]stacks.Event, error) {
	reader := jfrReaders.Get().(*jfrfile.SampleReader)
	defer jfrReaders.Put(reader)
	has, err := reader.Read(file, file.Size(), jfrMeasures[event], func(stack jfrfile.Stack) {
		if stack.Class != "" {
			stack.Frames = append(stack.Frames, javaType(stack.Class))
		}
		visit(stack.Frames, stack.Weight)
	})
	return eventsIn(has, jfrMeasures), err
}
