package perf

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"profwrap/wrapper/internal/procs"
	"profwrap/wrapper/profilers"
	"profwrap/wrapper/profilers/internal/tool"
)

const maxAttempts = 4

// attacher starts perf on a process tree. The kernel follows only the threads and children that begin after perf has
// attached, so each run must be told of those that exist.
type attacher struct {
	env     profilers.Env
	target  procs.Process
	command []string

	hasRun, hasWarned bool
}

func (a *attacher) launch(ctx context.Context, dir string) (*tool.Process, error) {
	defer func() { a.hasRun = true }()
	for attempt := 1; ; attempt++ {
		isLast, pids := attempt == maxAttempts, a.tree()
		threads := threadsOf(pids)
		process, err := a.attach(ctx, dir, pids)
		_, isRefusal := errors.AsType[*tool.Refusal](err)
		switch {
		case err == nil && (isLast || a.hasRun || isSubset(threadsOf(a.tree()), threads)):
			return process, nil
		case err == nil: // A starting app has made threads while perf started, and perf may have missed them.
			process.Kill()
		case !isRefusal || !a.target.Alive():
			return nil, explain(err)
		case isLast && len(pids) > 1:
			return a.attachToTargetAlone(ctx, dir, err)
		case isLast:
			return nil, explain(err)
		} // Otherwise a child may have ended meanwhile, or been in the middle of changing its user.
	}
}

func (a *attacher) attachToTargetAlone(ctx context.Context, dir string, treeErr error) (*tool.Process, error) {
	process, err := a.attach(ctx, dir, []string{strconv.Itoa(a.target.PID)})
	if err != nil {
		return nil, explain(err)
	}
	if !a.hasWarned {
		a.hasWarned = true
		a.env.Log.Warn("the app's running child processes are left out; name one in PROFWRAP_TARGET to profile it", "cause", explain(treeErr).Error())
	}
	return process, nil
}

// attach knows that perf records when it answers a command, which it reads only in its main loop.
func (a *attacher) attach(ctx context.Context, dir string, pids []string) (*tool.Process, error) {
	data, err := os.Create(filepath.Join(dir, dataName))
	if err != nil {
		return nil, err
	}
	defer data.Close()
	commands, err := endlessPipe(filepath.Join(dir, "commands"), "enable\n")
	if err != nil {
		return nil, err
	}
	defer commands.Close()
	return tool.StartAndAwait(ctx, a.env, dir, tool.Spec{
		Args:     append(slices.Clone(a.command), "--pid="+strings.Join(pids, ",")),
		ExtraEnv: []string{"DEBUGINFOD_URLS="},
		Stdin:    commands, Stdout: data,
		User: tool.UserFor(a.target), OrphanSignal: unix.SIGINT,
	}, func(_ *tool.Process, log string) bool { return strings.Contains(log, enabledMessage) })
}

// endlessPipe holds text, and is its own writer: perf 6.1 fails if its control pipe is hung up.
func endlessPipe(path, text string) (*os.File, error) {
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	defer os.Remove(path)
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	if _, err := pipe.WriteString(text); err != nil {
		pipe.Close()
		return nil, err
	}
	return pipe, nil
}

func (a *attacher) tree() []string {
	pids := []string{strconv.Itoa(a.target.PID)}
	for _, child := range procs.Descendants(a.target.PID, os.Getpid()) {
		pids = append(pids, strconv.Itoa(child.PID))
	}
	return pids
}

func threadsOf(pids []string) map[string]bool {
	threads := map[string]bool{}
	for _, pid := range pids {
		tasks, _ := os.ReadDir(fmt.Sprintf("/proc/%s/task", pid)) // An ended process has none.
		for _, task := range tasks {
			threads[task.Name()] = true
		}
	}
	return threads
}

func isSubset(part, whole map[string]bool) bool {
	for member := range part {
		if !whole[member] {
			return false
		}
	}
	return true
}
