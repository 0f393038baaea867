package readers

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"

	"github.com/google/pprof/profile"

	"profwrap/report/stacks"
)

// maxPprofBytes is needed because the format is one message, which the library holds whole.
const maxPprofBytes = 256 << 20

// startsLikePprof looks for the tag of one of a profile's fields, since the format has no signature.
func startsLikePprof(tag byte) bool {
	const number, message = 0, 2
	field, encoding := tag>>3, tag&7
	return field >= 1 && field <= 15 && (encoding == message || encoding == number && field >= 7)
}

var (
	pprofEvents = map[string]stacks.Event{
		"samples": stacks.CPU, "cpu": stacks.CPU, "wall": stacks.Wall, "wallclock": stacks.Wall,
		"alloc": stacks.Alloc, "alloc_space": stacks.Alloc, "alloc_in_new_tlab_bytes": stacks.Alloc,
		"lock": stacks.Lock, "delay": stacks.Lock, "heap": stacks.Heap, "inuse_space": stacks.Heap,
	}
	nanosecondsIn = map[string]int64{"nanoseconds": 1, "microseconds": 1e3, "milliseconds": 1e6, "seconds": 1e9}
)

// column is one of a sample's values, and the factor that brings it to the event's unit.
type column struct {
	index  int
	factor float64
}

func pprofColumns(p *profile.Profile) map[stacks.Event]column {
	const usualPeriod = 10e6
	period, sampled := float64(usualPeriod), stacks.CPU
	if p.PeriodType != nil {
		if nanoseconds := float64(p.Period) * float64(nanosecondsIn[p.PeriodType.Unit]); nanoseconds > 0 {
			period = nanoseconds
		}
		sampled = cmp.Or(pprofEvents[p.PeriodType.Type], sampled)
	}
	columns := map[stacks.Event]column{}
	for i, kind := range p.SampleType {
		event, factor := pprofEvents[kind.Type], 1.0
		if kind.Type == "samples" && sampled == stacks.Wall {
			event = stacks.Wall
		}
		if nanoseconds, isTime := nanosecondsIn[kind.Unit]; isTime {
			if factor = float64(nanoseconds); event != stacks.Lock {
				factor /= period
			}
		}
		hasWeight := slices.ContainsFunc(p.Sample, func(sample *profile.Sample) bool { return sample.Value[i] > 0 })
		if _, taken := columns[event]; event != "" && !taken && hasWeight {
			columns[event] = column{i, factor}
		}
	}
	return columns
}

func readPprof(_ context.Context, file input, event stacks.Event, visit stacks.Visit) (has []stacks.Event, err error) {
	if file.Size() > maxPprofBytes {
		return nil, errors.New("it is not a known format, or is a pprof profile of more than 256 MiB")
	}
	content := make([]byte, file.Size())
	if _, err := io.ReadFull(file, content); err != nil {
		return nil, err
	}
	p, err := profile.ParseUncompressed(content)
	if err != nil || p.CheckValid() != nil || len(p.SampleType) == 0 {
		return nil, errors.New("it is not a known format, or is a pprof profile that is cut short or damaged")
	}
	if !slices.ContainsFunc(p.SampleType, func(kind *profile.ValueType) bool { return pprofEvents[kind.Type] != "" }) {
		return nil, errors.New("it is a pprof profile of something other than time or memory: open it with `go tool pprof`")
	}
	columns := pprofColumns(p)
	for other := range columns {
		has = append(has, other)
	}
	slices.Sort(has)
	wanted, found := columns[event]
	if !found {
		return has, nil
	}
	names := map[*profile.Location][]string{}
	var frames []string
	for _, sample := range p.Sample {
		frames = frames[:0]
		for _, location := range slices.Backward(sample.Location) {
			if names[location] == nil {
				names[location] = pprofFrames(location)
			}
			frames = append(frames, names[location]...)
		}
		if value := sample.Value[wanted.index]; value > 0 {
			visit(frames, int64(max(1, min(float64(value)*wanted.factor+0.5, maxCount))))
		}
	}
	return has, nil
}

// pprofFrames are a location's function and those inlined into it.
func pprofFrames(location *profile.Location) (frames []string) {
	for _, line := range slices.Backward(location.Line) {
		if line.Function != nil {
			frames = append(frames, textFrame(cmp.Or(line.Function.Name, line.Function.SystemName)))
		}
	}
	switch {
	case len(frames) > 0:
		return frames
	case location.Mapping != nil:
		return []string{unnamedIn(location.Mapping.File)}
	}
	return []string{unknownFrame}
}

// unnamedIn is the frame of code that has no symbol. Its address would differ from process to process.
func unnamedIn(binary string) string {
	switch {
	case binary == "":
		return unknownFrame
	case binary[0] == '[': // [vdso], [kernel.kallsyms]
		return binary
	}
	return "[" + path.Base(binary) + "]"
}
