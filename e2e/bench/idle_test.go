//go:build bench

package bench

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"profwrap/e2e/internal/harness"
	"profwrap/internal/testtools"
)

// TestInit has no namespaces around it, which would cost more than tini does.
func TestInit(t *testing.T) {
	programs := map[string]string{"profwrap": harness.Profwrap(t), "tini": testtools.Need(t, "tini")}
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	require.NoError(t, err)
	defer null.Close()
	starts := map[string]series{}
	start := func(name, program string, args ...string) func() {
		return func() {
			began := time.Now()
			pid, err := syscall.ForkExec(program, append([]string{name}, args...), &syscall.ProcAttr{Files: []uintptr{0, null.Fd(), 2}})
			require.NoError(t, err)
			var status syscall.WaitStatus
			_, err = syscall.Wait4(pid, &status, 0, nil)
			starts[name] = append(starts[name], time.Since(began).Seconds()*1000)
			require.True(t, err == nil && status == 0)
		}
	}
	paired(rounds(t, 1000), start("profwrap", programs["profwrap"], "-s", "--", "/bin/true"), start("tini", programs["tini"], "-s", "--", "/bin/true"),
		start("loading", programs["profwrap"], "--version"))
	report(t, "profwrap --version, ms", starts["loading"])
	report(t, "start, profwrap over tini", starts["profwrap"].over(starts["tini"]))
	for _, name := range []string{"profwrap", "tini"} {
		report(t, name+", start in ms", starts[name])
		command := exec.Command(programs[name], "-s", "--", "cat")
		container := harness.Start(t, command)
		container.Send("ready")
		container.Stdout.Await("ready")
		proc, err := procfs.NewProc(command.Process.Pid)
		require.NoError(t, err)
		status, err := proc.NewStatus()
		require.NoError(t, err)
		container.CloseStdin()
		info, err := os.Stat(programs[name])
		require.NoError(t, err)
		report(t, name+", private MiB", series{float64(status.RssAnon) / mebibyte})
		report(t, name+", file MiB", series{float64(info.Size()) / mebibyte})
	}
}
