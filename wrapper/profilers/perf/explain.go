package perf

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"profwrap/wrapper/config"
	"profwrap/wrapper/internal/problem"
	"profwrap/wrapper/profilers/internal/tool"
)

const (
	enabledMessage = "Events enabled"
	checkArgs      = "check PROFWRAP_PROFILER_ARGS against `perf record -h`, and that perf is 5.10 or later"
)

var denial = regexp.MustCompile(`perf_event_paranoid|No permission to enable|Operation not permitted|Permission denied|Function not implemented|No CONFIG_PERF_EVENTS`)

// explain gives the remedy for a perf that did not start. Its own advice is a page long, and omits seccomp.
func explain(err error) error {
	refusal, ok := errors.AsType[*tool.Refusal](err)
	switch {
	case !ok:
		return problem.New(fmt.Errorf("cannot run perf: %w", err), "check that `perf record` works in the image, as the app's user")
	case strings.Contains(refusal.Log, "perf_event_mlock_kb") && strings.Contains(refusal.Log, "mapping pages"):
		return problem.New(errors.New("perf may not lock its buffers in memory"),
			"put --mmap-pages=16 in PROFWRAP_PROFILER_ARGS, raise the sysctl kernel.perf_event_mlock_kb, or add CAP_IPC_LOCK")
	case denial.MatchString(refusal.Log):
		return explainDenial()
	}
	said, _, _ := strings.Cut(refusal.Log, "Usage:")
	return problem.New(fmt.Errorf("perf did not start (%w): %.400s", refusal.Status, config.Redact(strings.Join(strings.Fields(said), " "))), checkArgs)
}

func explainDenial() error {
	// With no event to read, a call that reaches the kernel's own checks fails with EFAULT or EACCES.
	switch _, err := unix.PerfEventOpen(nil, 0, -1, -1, 0); {
	case errors.Is(err, unix.EPERM), errors.Is(err, unix.ENOSYS):
		return problem.New(fmt.Errorf("the container's seccomp profile or sandbox denies perf_event_open (%w)", err),
			"allow that call in the seccomp profile; Docker's and containerd's defaults do so with CAP_PERFMON")
	}
	text, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
	paranoid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || paranoid > 2 {
		return problem.New(errors.New("the kernel lets no unprivileged process use perf"),
			"set the node's sysctl kernel.perf_event_paranoid to 2, or add CAP_PERFMON (CAP_SYS_ADMIN on Debian's and Ubuntu's kernels)")
	}
	return problem.New(fmt.Errorf("the kernel denies perf this process or event, with kernel.perf_event_paranoid at %d", paranoid),
		"add CAP_PERFMON; or run profwrap as the app's user, and end each event in PROFWRAP_PROFILER_ARGS with :u")
}
