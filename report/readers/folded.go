package readers

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"profwrap/report/stacks"
)

const (
	maxLineBytes = 16 << 20
	// maxCount is exact as a float, and leaves room to add many.
	maxCount = 1 << 53
)

func newLineScanner(text io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 64<<10), maxLineBytes)
	lines.Split(splitLines)
	return lines
}

// splitLines is bufio.ScanLines, but a lone CR ends a line too: such a file would else pass for one long stack.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	line, _, _ = bytes.Cut(data, []byte("\n")) // IndexAny is far slower on a long line.
	if end := bytes.IndexByte(line, '\r'); end >= 0 && end+1 < len(line) {
		return end + 1, line[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// readFolded reads lines of "root;...;leaf count". They do not say what they count, so they pass for cpu and wall.
func readFolded(_ context.Context, file input, event stacks.Event, visit stacks.Visit) (has []stacks.Event, err error) {
	lines := newLineScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	names, hasStacks := textFrames{}, false
	var frames []string
	for number := 1; lines.Scan(); number++ {
		line := bytes.TrimSpace(lines.Bytes())
		stack, count, isStack := splitFolded(lines.Bytes())
		switch {
		case len(line) == 0, bytes.HasPrefix(line, []byte("# ")), line[0] == '#' && !isStack:
			continue
		case !isStack && !hasStacks:
			return nil, errForeign
		case !isStack:
			return nil, fmt.Errorf("the folded stacks are cut short or damaged: line %d does not end in a count", number)
		}
		if hasStacks = true; count > 0 && has == nil {
			has = []stacks.Event{stacks.CPU, stacks.Wall}
		}
		if event == stacks.CPU || event == stacks.Wall {
			frames = frames[:0]
			for frame := range bytes.SplitSeq(stack, []byte(";")) {
				if frame = bytes.TrimSpace(frame); len(frame) > 0 {
					frames = append(frames, names.name(frame))
				}
			}
			visit(frames, count)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, errors.New("it has a line of more than 16 MiB")
	}
	return has, lines.Err()
}

// splitFolded takes an empty stack too, which py-spy writes for a thread that has no Python frame.
func splitFolded(line []byte) (stack []byte, count int64, isStack bool) {
	line = bytes.TrimRight(line, " \t\r")
	gap := bytes.LastIndexAny(line, " \t")
	if gap < 0 || line[gap+1] < '0' || line[gap+1] > '9' || bytes.IndexByte(line, 0) >= 0 {
		return nil, 0, false
	}
	value, err := strconv.ParseFloat(string(line[gap+1:]), 64)
	return line[:gap], int64(math.Round(value)), err == nil && value <= maxCount
}
