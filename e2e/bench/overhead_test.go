//go:build bench

package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"profwrap/e2e/internal/harness"
	"profwrap/internal/testtools"
	"profwrap/wrapper/config"
)

// The app's count is read this often in a second.
const readingsPerSecond = 10

// overheadSubject is a profiler, and an app for it.
type overheadSubject struct {
	// app prints "ready", starts to work at the first line on stdin, answers each later one with
	// "served COUNT at TIME ns", and exits when stdin ends.
	app []string
	// env is for every side; toolPath is for profwrap.
	env      []string
	toolPath string
	warmUp   time.Duration
	// byHand prepares the box and returns the command that records at a level's settings, into the file profile.
	byHand func(box *harness.Box, level config.Level, profile string) []string
	// extension is that of the file that byHand leaves.
	extension string
	// hasOneSetting says that the tool itself does the same at every level.
	hasOneSetting bool
	// requireWork fails unless the profile holds the app's work.
	requireWork func(t *testing.T, profile string)
}

// TestOverhead measures an app's throughput alone, under profwrap and under the profiler run by hand.
// BENCH_WINDOW, such as 10s, trades time for less noise.
func TestOverhead(t *testing.T) { forEachProfiler(t, overheadSubject.compare) }

func forEachProfiler(t *testing.T, run func(s overheadSubject, t *testing.T, profiler string)) {
	for _, row := range []struct {
		profiler string
		subject  func(*testing.T) overheadSubject
	}{
		{"jfr", jfrOverhead}, {"async-profiler", asyncProfilerOverhead}, {"statsd-jvm", statsdOverhead},
		{"dotnet", dotnetOverhead}, {"perf", perfOverhead}, {"py-spy", pySpyOverhead}, {"nsys", nsysOverhead},
	} {
		t.Run(row.profiler, func(t *testing.T) { run(row.subject(t), t, row.profiler) })
	}
}

func (s overheadSubject) compare(t *testing.T, profiler string) {
	levels := []config.Level{config.LevelLight, config.LevelNormal, config.LevelVerbose}
	var alone, control series
	figures := make([]struct{ wrapped, byHand series }, len(levels))
	sides := []func(){func() { alone.add(s.runAlone(t)) }}
	for i, level := range levels {
		sides = append(sides, func() {
			s.runWrapped(t, profiler, level, func(container *harness.Container) { figures[i].wrapped.add(measureThroughput(t, container)) })
		})
		if i == 0 || !s.hasOneSetting {
			sides = append(sides, func() { figures[i].byHand.add(s.runByHand(t, level)) })
		}
	}
	// The control is as far from its pair as any side is, so that it does not understate the drift.
	sides = slices.Insert(sides, (len(sides)+1)/2, func() { control.add(s.runAlone(t)) })
	paired(rounds(t, 5), sides...)

	report(t, "alone, operations a second", alone)
	report(t, "alone / alone (the noise)", control.over(alone))
	for i, level := range levels {
		wrapped, byHand := figures[i].wrapped, figures[i].byHand
		if s.hasOneSetting {
			byHand = figures[0].byHand
		}
		report(t, fmt.Sprintf("%s: profwrap / alone", level), wrapped.over(alone))
		report(t, fmt.Sprintf("%s: by hand / alone", level), byHand.over(alone))
		report(t, fmt.Sprintf("%s: profwrap / by hand", level), wrapped.over(byHand))
	}
}

func (s overheadSubject) runAlone(t *testing.T) float64 {
	return s.runUnderTini(t, harness.New(t, s.env...), s.app)
}

func (s overheadSubject) runByHand(t *testing.T, level config.Level) float64 {
	box := harness.New(t, s.env...)
	profile := filepath.Join(box.Dir, "profile"+s.extension)
	throughput := s.runUnderTini(t, box, s.byHand(box, level, profile))
	s.requireWork(t, profile)
	return throughput
}

func (s overheadSubject) runUnderTini(t *testing.T, box *harness.Box, command []string) float64 {
	box.Init = testtools.Need(t, "tini")
	container := box.Start(append([]string{"--"}, command...)...)
	s.warm(container)
	throughput := measureThroughput(t, container)
	container.CloseStdin()
	require.Zero(t, container.Wait().Code)
	return throughput
}

func (s overheadSubject) runWrapped(t *testing.T, profiler string, level config.Level, measure func(*harness.Container)) {
	box := harness.Profiling(t, append([]string{
		"PROFWRAP_PROFILER=" + profiler, "PROFWRAP_PROFILER_PATH=" + s.toolPath, fmt.Sprint("PROFWRAP_LEVEL=", level),
	}, s.env...)...)
	container := box.Start(append([]string{"--"}, s.app...)...)
	container.AwaitRecording()
	s.warm(container)
	measure(container)
	container.CloseStdin()
	result := container.Wait()
	require.Zero(t, result.Code)
	require.Empty(t, result.Errors())
	profiles := box.Store().Run("run").Profiles
	require.Len(t, profiles, 1, "the window must lie between cuts")
	s.requireWork(t, profiles[0])
}

func (s overheadSubject) warm(container *harness.Container) {
	container.Stdout.Await("ready\n")
	container.Send("start")
	time.Sleep(s.warmUp)
}

var servedReading = regexp.MustCompile(`served (\d+) at (\d+) ns`)

// measureThroughput returns the operations in the window's best second. The rest of the machine can only slow the app,
// and a whole second still holds every pause that a profiler makes once a second or more often.
func measureThroughput(t *testing.T, container *harness.Container) (best float64) {
	window, err := time.ParseDuration(cmp.Or(os.Getenv("BENCH_WINDOW"), "1.5s"))
	require.NoError(t, err, "BENCH_WINDOW")
	require.GreaterOrEqual(t, window, time.Second, "BENCH_WINDOW")
	const slice = time.Second / readingsPerSecond
	for i := range int(window/slice) + 1 {
		if i > 0 {
			time.Sleep(slice)
		}
		container.Send("count")
		container.Stdout.AwaitCount(" ns\n", i+1)
	}
	var counts, nanoseconds series
	for _, reading := range servedReading.FindAllStringSubmatch(container.Stdout.String(), -1) {
		counts.add(float64(parseCounter(t, reading[1])))
		nanoseconds.add(float64(parseCounter(t, reading[2])))
	}
	for end := readingsPerSecond; end < len(counts); end++ {
		start := end - readingsPerSecond
		best = max(best, 1e9*(counts[end]-counts[start])/(nanoseconds[end]-nanoseconds[start]))
	}
	require.Positive(t, best, "the app did no work")
	return best
}

func parseCounter(t *testing.T, digits string) int64 {
	value, err := strconv.ParseInt(digits, 10, 64)
	require.NoError(t, err)
	return value
}
