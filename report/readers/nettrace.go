package readers

import (
	"context"
	"slices"

	"profwrap/internal/nettrace"
	"profwrap/report/stacks"
)

var netTraceMeasures = map[stacks.Event]nettrace.Measure{
	stacks.CPU: nettrace.Managed, stacks.Wall: nettrace.Sampled, stacks.Alloc: nettrace.Allocated,
	stacks.Lock: nettrace.Contended, stacks.Heap: nettrace.Live,
}

func readNetTrace(_ context.Context, file input, event stacks.Event, visit stacks.Visit) ([]stacks.Event, error) {
	names := map[*nettrace.Frame]string{}
	var frames []string
	has, err := nettrace.ReadTotals(file, netTraceMeasures[event], func(total nettrace.Total) {
		frames = frames[:0]
		for _, frame := range slices.Backward(total.Frames) {
			if names[frame] == "" {
				names[frame] = stableName(frame.String())
			}
			frames = append(frames, names[frame])
		}
		if total.Type != "" {
			frames = append(frames, total.Type)
		}
		visit(frames, total.Weight)
	})
	return eventsIn(has, netTraceMeasures), err
}
