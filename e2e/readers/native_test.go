package readers

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"profwrap/e2e/internal/harness"
	"profwrap/internal/testtools"
	"profwrap/report/readers"
	"profwrap/report/stacks"
)

func nativeApp(t *testing.T) string {
	if _, err := exec.LookPath("cc"); err != nil {
		testtools.Skip(t, "there is no C compiler")
	}
	app := filepath.Join(t.TempDir(), "work")
	harness.MustRun(t, exec.Command("cc", "-O0", "-pthread", "-o", app, harness.Root()+"/e2e/testdata/native/work.c"))
	return app
}

// perfData records the app into a file, or through a pipe as profwrap does.
func perfData(t *testing.T, app string, piped bool, options ...string) string {
	path := filepath.Join(t.TempDir(), "perf.data")
	record := exec.Command(testtools.Need(t, "perf"), append([]string{"record", "--no-buildid", "-F", "499", "-o", map[bool]string{true: "-", false: path}[piped]}, options...)...)
	var output, log bytes.Buffer
	record.Args = append(record.Args, "sh", "-c", `echo work | "$0" >/dev/null`, app)
	record.Stdout, record.Stderr = &output, &log
	require.NoError(t, record.Run(), &log)
	if piped {
		return fileOf(t, output.Bytes())
	}
	return path
}

func TestPerf(t *testing.T) {
	t.Setenv("DEBUGINFOD_URLS", "")
	app := nativeApp(t)
	for name, c := range map[string]struct {
		piped          bool
		options, stack string
	}{
		"as profwrap records": {true, "-e cpu-clock:u -g --user-callchains", "work;hot_function"},
		"a file":              {false, "-e cpu-clock:u -g", "work;hot_function"},
		"without stacks":      {false, "-e cpu-clock:u", "hot_function"},
		"with another event":  {true, "-e page-faults:u,cpu-clock:u -g", "work;hot_function"},
	} {
		t.Run(name, func(t *testing.T) {
			path := perfData(t, app, c.piped, strings.Fields(c.options)...)
			ours := read(t, path, stacks.CPU)
			listing := harness.MustRun(t, exec.Command("perf", "script", "--fields", "event", "--input", path))
			assert.Equal(t, int64(strings.Count(listing, "cpu-clock:u")), ours.under(""))
			assert.Greater(t, ours.under(c.stack), ours.under("")/2, ours)
			requireOnly(t, path, stacks.Alloc, stacks.CPU)
			if c.piped {
				checkCopies(t, path)
			} else {
				assert.ErrorContains(t, readers.Read(t.Context(), fileOf(t, contentOf(t, path)[:1000]), stacks.CPU, ours.add), "cut short")
			}
		})
	}
}

func TestPerfFindsSymbolsInACopyOfTheImage(t *testing.T) {
	t.Setenv("DEBUGINFOD_URLS", "")
	app, root := nativeApp(t), t.TempDir()
	path := perfData(t, app, true, "-e", "cpu-clock:u", "-g")
	require.NoError(t, os.MkdirAll(root+filepath.Dir(app), 0o755))
	require.NoError(t, os.Rename(app, root+app))
	assert.NotZero(t, read(t, path, stacks.CPU).under("[work];[work]"))
	t.Setenv("PROFVIEW_SYMFS", root)
	assert.NotZero(t, read(t, path, stacks.CPU).under("work;hot_function"))
	t.Setenv("PATH", "")
	assert.ErrorContains(t, readers.Read(t.Context(), path, stacks.CPU, folded{}.add), "with perf installed")
}

func TestPySpy(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "profile")
	record := exec.Command(testtools.Need(t, "py-spy"), "record", "--format", "raw", "--output", path, "--",
		testtools.Need(t, "python")+"/bin/python3.12", harness.Root()+"/e2e/testdata/python/work.py")
	record.Stdin = strings.NewReader("work\n")
	log, _ := record.CombinedOutput() // py-spy can fail to reap an app that it has profiled.
	require.FileExists(t, path, string(log))
	assert.NotZero(t, read(t, path, stacks.CPU).under(";hot_function (work.py:"))
}

func TestAnNsysReportIsKnownByItsContent(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	record := exec.Command(testtools.Need(t, "nsys"), "profile", "-t", "osrt", "--sample=none", "--cpuctxsw=none", "--resolve-symbols=false", "-o", dir+"/report", "true")
	record.Env = append(os.Environ(), "HOME="+dir, "TMPDIR="+dir)
	harness.MustRun(t, record)
	assert.ErrorContains(t, readers.Read(t.Context(), fileOf(t, contentOf(t, dir+"/report.nsys-rep")), stacks.CPU, folded{}.add), "Nsight Systems")
}
