package nsys

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"profwrap/wrapper/config"
)

func FuzzCheckReport(f *testing.F) {
	f.Add(reportOf([]byte("data"), 0))
	f.Add(reportOf(nil, 1<<63))
	f.Fuzz(func(t *testing.T, report []byte) {
		if checkBytes(report) != nil {
			return
		}
		require.True(t, bytes.HasSuffix(report, []byte(endMark)))
		require.Error(t, checkBytes(report[:len(report)-1]))
		// More room before the table cannot make a section overrun it.
		tableEnd := len(report) - trailerBytes
		offset := binary.LittleEndian.AppendUint64(nil, binary.LittleEndian.Uint64(report[tableEnd:])+1)
		require.NoError(t, checkBytes(slices.Concat([]byte{0}, report[:tableEnd], offset, []byte(endMark))))
	})
}

func FuzzParseOptions(f *testing.F) {
	for _, seed := range []string{"nsys profile -t cuda,nvtx -scpu --stats true", "--kill=none -c=nvtx --capture-range-end stop", "--dur 5", "-o"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		kept, warnings, err := parseOptions(append(strings.Split(line, " "), "-e", "KEY=hunter2"))
		if err != nil {
			require.NotContains(t, err.Error(), "hunter2")
			return
		}
		require.NotContains(t, strings.Join(warnings, " "), "hunter2")
		words := append(kept.wordsFor(launch, config.LevelNormal), kept.wordsFor(start, config.LevelNormal)...)
		again, warnings, err := parseOptions(words)
		require.NoError(t, err, "a reserved option reached nsys")
		require.Empty(t, warnings)
		require.ElementsMatch(t, append(kept.presets(config.LevelNormal), kept...), again)
	})
}
