package nettrace

import (
	"cmp"
	"io"
	"time"
)

// Sample is one thread at one moment. The runtime samples every managed thread, also those that wait.
type Sample struct {
	Time   time.Time
	Thread uint64
	// InManagedCode is false for a thread in native code or a wait, which the runtime does not tell apart.
	InManagedCode bool
	// Frames start with the leaf. Samples share them, so they must not be changed.
	Frames []*Frame
}

// ReadSamples visits a trace's samples. It reads twice, because the names come last. Of a damaged trace it visits
// what is readable, and then returns the fault.
func ReadSamples(file io.ReaderAt, size int64, visit func(Sample)) (Header, error) {
	r, err := NewReader(io.NewSectionReader(file, 0, size))
	if err != nil {
		return Header{}, err
	}
	known := names{modules: map[uint64]string{}}
	namesErr := r.each(known.add)
	known.index()
	if r, err = NewReader(io.NewSectionReader(file, 0, size)); err != nil {
		return Header{}, err
	}
	err = r.each(func(event Event) error {
		const managed = 2
		if event.Provider == SampleProvider {
			state := cursor{rest: event.Payload}
			visit(Sample{r.Time(event.Ticks), event.Thread, state.uint32() == managed, known.resolve(event.stack)})
		}
		return nil
	})
	return r.Header, cmp.Or(err, namesErr)
}
