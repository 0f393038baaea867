package readers

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"profwrap/report/stacks"
)

const influxAnswer = `{"results":[{"series":[{"name":"cpu.trace.A-f--2.A-main-3","tags":{"hostname":"h"},"values":[[0,5]]}],"partial":true}]}
{"results":[{"series":[{"name":"cpu.trace.7","values":[[0,7]]}]}]}
`

func FuzzFolded(f *testing.F) {
	f.Add("a;b 1\r\n\n# c\nd (e.py:1)\t2.5\n 3")
	f.Add(widened("a/B$$Lambda$1/0x0000000800c01000.run_[j] 1\n", true))
	f.Fuzz(func(t *testing.T, text string) {
		file := input{SectionReader: io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))}
		counted := false
		has, err := readFolded(t.Context(), file, stacks.CPU, func(frames []string, weight int64) {
			require.True(t, weight >= 0 && weight <= maxCount)
			counted = counted || weight > 0
			for _, frame := range frames {
				require.True(t, frame != "" && !strings.ContainsAny(frame, ";\n"), "%q", frame)
			}
		})
		require.True(t, err != nil || counted == (len(has) > 0))
	})
}

func FuzzPerfScript(f *testing.F) {
	f.Add("cpu-clock:u: \n\t 11a9 f (/bin/a)\n\t 0 [unknown] ([unknown])\n\n cycles:  4005 int A.b() (/tmp/perf-1.map)\n")
	f.Fuzz(func(t *testing.T, script string) {
		profile, err := parsePerfScript(strings.NewReader(script))
		require.NoError(t, err)
		require.LessOrEqual(t, profile.Total(), int64(strings.Count(script, ":")))
		require.NotContains(t, profile.Frames, "")
	})
}

func FuzzInfluxAnswer(f *testing.F) {
	f.Add(influxAnswer)
	f.Fuzz(func(t *testing.T, answer string) {
		_ = parseInfluxAnswer(strings.NewReader(answer), "default", func(host string, frames []string, weight int64) {
			require.True(t, host != "" && len(frames) > 0 && weight > 0)
			require.NotContains(t, frames, "")
		})
	})
}

// FuzzInfluxLocation expects any password to stay out of the parts that errors quote.
func FuzzInfluxLocation(f *testing.F) {
	f.Add("hunter2/#@:?%")
	f.Fuzz(func(t *testing.T, password string) {
		database, err := parseInflux("influxdb://me:" + password + "@host:1/name")
		require.NoError(t, err)
		require.Equal(t, influxDatabase{"http", "host:1", "name", "me", unescaped(password)}, database)
	})
}
