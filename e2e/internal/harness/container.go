package harness

import (
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience only turns a hang into a failure. No test depends on being quick.
const Patience = 2 * time.Minute

// Container is a running PID 1.
type Container struct {
	Stdout, Stderr *Stream

	t       testing.TB
	command *exec.Cmd
	stdin   io.WriteCloser
	exited  chan struct{}
}

// Result is what a container left.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Errors are the errors that profwrap logged.
func (r Result) Errors() []string {
	return slices.DeleteFunc(strings.Split(r.Stderr, "\n"), func(line string) bool { return !strings.HasPrefix(line, "profwrap: error: ") })
}

// Start runs the box's Init with args.
func (b *Box) Start(args ...string) *Container {
	b.t.Helper()
	return Start(b.t, b.Command(args...))
}

// Run is Start, with an empty stdin, and Wait.
func (b *Box) Run(args ...string) Result {
	b.t.Helper()
	container := b.Start(args...)
	container.CloseStdin()
	return container.Wait()
}

// Start runs any command, connects what stdio it lacks, and kills it when the test ends.
func Start(t testing.TB, command *exec.Cmd) *Container {
	t.Helper()
	c := &Container{t: t, command: command, exited: make(chan struct{})}
	c.Stdout, c.Stderr = &Stream{container: c, grown: make(chan struct{})}, &Stream{container: c, grown: make(chan struct{})}
	if command.Stdin == nil {
		var err error
		c.stdin, err = command.StdinPipe()
		require.NoError(t, err)
	}
	if command.Stdout == nil {
		command.Stdout = c.Stdout
	}
	if command.Stderr == nil {
		command.Stderr = c.Stderr
	}
	require.NoError(t, command.Start())
	go func() {
		_ = command.Wait() // Wait reads the status from ProcessState.
		close(c.exited)
	}()
	t.Cleanup(func() {
		_ = command.Process.Kill()
		<-c.exited
		if t.Failed() {
			t.Logf("stdout:\n%s\nstderr:\n%s", c.Stdout, c.Stderr)
		}
	})
	return c
}

// Send writes a line to the app's stdin.
func (c *Container) Send(line string) {
	c.t.Helper()
	_, err := io.WriteString(c.stdin, line+"\n")
	require.NoError(c.t, err)
}

// PID is that of the container's first process, as the test sees it.
func (c *Container) PID() int { return c.command.Process.Pid }

// CloseStdin ends the app's input.
func (c *Container) CloseStdin() { c.stdin.Close() }

// Signal sends from outside to PID 1, as a container runtime does.
func (c *Container) Signal(sig syscall.Signal) {
	c.t.Helper()
	require.NoError(c.t, c.command.Process.Signal(sig))
}

// Wait returns when the container has exited. A container that was killed has the code 128+n.
func (c *Container) Wait() Result {
	c.t.Helper()
	select {
	case <-c.exited:
	case <-time.After(Patience):
		c.t.Fatal("the container did not exit")
	}
	result := Result{Code: c.command.ProcessState.ExitCode(), Stdout: c.Stdout.String(), Stderr: c.Stderr.String()}
	if status := c.command.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		result.Code = 128 + int(status.Signal())
	}
	return result
}

// AwaitRecording returns when a profiler has started.
func (c *Container) AwaitRecording() {
	c.t.Helper()
	const started = "profwrap: info: recording profiler="
	c.Stderr.await(started, func(text string) bool {
		return strings.Contains(text, started) || strings.Contains(text, "profwrap: error: ")
	})
	require.Contains(c.t, c.Stderr.String(), started)
}

// Eventually is for conditions that have no event.
func Eventually(t testing.TB, what string, met func() bool) {
	t.Helper()
	require.Eventually(t, met, Patience, 10*time.Millisecond, "waiting for %s", what)
}

// Stream is a container's output so far.
type Stream struct {
	container *Container
	mutex     sync.Mutex
	text      strings.Builder
	grown     chan struct{}
}

func (s *Stream) Write(text []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	close(s.grown)
	s.grown = make(chan struct{})
	return s.text.Write(text)
}

func (s *Stream) String() string {
	text, _ := s.snapshot()
	return text
}

func (s *Stream) snapshot() (string, <-chan struct{}) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.text.String(), s.grown
}

// Await returns when the stream holds wanted, and fails the test if the container exits first.
func (s *Stream) Await(wanted string) {
	s.container.t.Helper()
	s.AwaitCount(wanted, 1)
}

// AwaitCount returns when the stream holds wanted count times.
func (s *Stream) AwaitCount(wanted string, count int) {
	s.container.t.Helper()
	s.await(wanted, func(text string) bool { return strings.Count(text, wanted) >= count })
}

func (s *Stream) await(wanted string, met func(text string) bool) {
	t := s.container.t
	t.Helper()
	limit := time.After(Patience)
	for exited := false; ; {
		text, grown := s.snapshot()
		if met(text) {
			return
		}
		require.False(t, exited, "the container exited without printing %q", wanted)
		select {
		case <-grown:
		case <-s.container.exited:
			exited = true
		case <-limit:
			t.Fatalf("the container never printed %q", wanted)
		}
	}
}
