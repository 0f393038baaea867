package readers

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"profwrap/internal/perffile"
	"profwrap/report/stacks"
)

const (
	perfMagic = "PERFILE2"
	// symfsVariable names a copy of the image's files, in which perf finds the symbols.
	symfsVariable = "PROFVIEW_SYMFS"
)

func readPerf(ctx context.Context, file input, event stacks.Event, visit stacks.Visit) ([]stacks.Event, error) {
	if err := checkPerfData(file); err != nil {
		return nil, fmt.Errorf("the perf data is unreadable: %w", err)
	}
	profile, err := runPerfScript(ctx, file.path)
	if err != nil || len(profile.Sources) == 0 {
		return nil, err
	}
	if event == stacks.CPU {
		profile.Each(perfTimeEvents(profile.Sources), visit)
	}
	return []stacks.Event{stacks.CPU}, nil
}

// checkPerfData is needed because perf takes the start of a stream for all of it.
func checkPerfData(file input) error {
	const pipeHeaderSize = 16
	var header struct{ Magic, Size, AttrSize, AttrsOffset, AttrsSize, DataOffset, DataSize uint64 }
	if binary.Read(io.NewSectionReader(file, 0, file.Size()), binary.LittleEndian, &header) != nil {
		return errors.New("it is cut short")
	}
	if header.Size == pipeHeaderSize {
		_, err := perffile.Scan(file)
		return err
	}
	if size := uint64(file.Size()); header.DataSize == 0 || header.DataOffset > size || header.DataSize > size-header.DataOffset {
		return errors.New("it is cut short")
	}
	return nil
}

func runPerfScript(ctx context.Context, path string) (*stacks.Profile, error) {
	path, err := filepath.Abs(path) // A file named - would be stdin.
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// --force takes a file of another user's. Inlined frames would cost an addr2line process for each binary.
	command := exec.CommandContext(ctx, "perf", "script", "--force", "--no-inline", "--fields", "event,ip,sym,dso", "--input", path)
	if symfs := os.Getenv(symfsVariable); symfs != "" {
		command.Args = append(command.Args, "--symfs", symfs)
	}
	var complaint firstBytes
	command.Stderr = &complaint
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("it is perf data, which only perf reads (%w). To fix: run profview on Linux, with perf installed", err)
	}
	profile, parseErr := parsePerfScript(output)
	if parseErr != nil {
		cancel()
	}
	if err := command.Wait(); err != nil && parseErr == nil {
		return nil, fmt.Errorf("perf cannot read it: %s", cmp.Or(strings.Join(strings.Fields(string(complaint)), " "), err.Error()))
	}
	return profile, parseErr
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (f *firstBytes) Write(text []byte) (int, error) {
	*f = append(*f, text[:min(len(text), 300-len(*f))]...)
	return len(text), nil
}

// parsePerfScript gives each of perf's events a source. A sample is a line "event:", followed either on that line by
// its only frame, or by one line for each frame, leaf first, that starts with a tab.
func parsePerfScript(script io.Reader) (*stacks.Profile, error) {
	profile, names := stacks.New(stacks.CPU), map[string]string{}
	var source *stacks.Source
	var frames []string
	finish := func() {
		if source != nil {
			if slices.Reverse(frames); len(frames) == 0 {
				frames = append(frames, unknownFrame)
			}
			profile.Add(source, frames, 1)
		}
		source, frames = nil, frames[:0]
	}
	lines := newLineScanner(script)
	for lines.Scan() {
		line := lines.Bytes()
		if !bytes.HasPrefix(line, []byte("\t")) {
			finish()
			event, rest, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
			if line = rest; bytes.HasSuffix(event, []byte(":")) {
				source = profile.Source(string(event))
			}
		}
		if _, place, found := bytes.Cut(bytes.TrimSpace(line), []byte(" ")); found { // After the address.
			if names[string(place)] == "" {
				names[string(place)] = perfFrame(string(place))
			}
			frames = append(frames, names[string(place)])
		}
	}
	finish()
	return profile, lines.Err()
}

var (
	perfMap = regexp.MustCompile(`/perf-\d+\.map$`)
	// javaMapEntry is a JVM's line in such a map: long pkg.Class.method(long).
	javaMapEntry = regexp.MustCompile(`^\S+ ([^\s(]+)\(.*\)$`)
)

// perfFrame names "symbol (binary)".
func perfFrame(place string) string {
	place = strings.Replace(place, " (deleted))", ")", 1)
	symbol, binary := place, ""
	if at := strings.LastIndex(place, " ("); at >= 0 {
		symbol, binary = place[:at], strings.TrimSuffix(place[at+2:], ")")
	}
	isCompiled := perfMap.MatchString(binary)
	switch {
	case symbol == unknownFrame && !isCompiled:
		return unnamedIn(binary)
	case isCompiled:
		symbol = javaMapEntry.ReplaceAllString(symbol, "$1")
	}
	return stableName(symbol)
}

// perfTimeEvents picks among events that were recorded together, whose counts cannot be added. A hybrid processor has
// a cycles event for each kind of core.
func perfTimeEvents(all []*stacks.Source) []*stacks.Source {
	for _, word := range []string{"cpu-clock", "task-clock", "cycles"} {
		matching := slices.DeleteFunc(slices.Clone(all), func(source *stacks.Source) bool { return !strings.Contains(source.Name, word) })
		if len(matching) > 0 {
			return matching
		}
	}
	return []*stacks.Source{slices.MaxFunc(all, func(a, b *stacks.Source) int { return cmp.Compare(a.Total, b.Total) })}
}
