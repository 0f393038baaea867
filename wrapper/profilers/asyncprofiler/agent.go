package asyncprofiler

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"profwrap/wrapper/config"
	"profwrap/wrapper/internal/problem"
	"profwrap/wrapper/profilers/internal/hotspot"
)

const (
	logFile     = "log"
	versionFile = "version"
	// oldestMajor is the first version that can be kept off the app's stdout.
	oldestMajor  = 4
	checkOptions = "check PROFWRAP_PROFILER_ARGS against async-profiler's list of options and events"
)

var errInUse = problem.New(errors.New("the app uses async-profiler itself"), "remove its -agentpath flag or profiler plugin")

// agent is the library within one JVM. It writes only in folder.
type agent struct {
	jvm             hotspot.JVM
	library, folder string
}

// vet has the library parse the options and do nothing. It would start in spite of an unknown one.
func (a agent) vet(ctx context.Context, options []string) error {
	// Two copies would take each other's signals.
	if ours, err := filepath.EvalSymlinks(a.library); err == nil && a.jvm.Maps(libraryName) && !a.jvm.Maps(strings.TrimPrefix(ours, "/")) {
		return errInUse
	}
	log, err := a.command(ctx, slices.Concat(options, []string{"version", a.pathOption("file", versionFile)})...)
	if err != nil {
		return fmt.Errorf("async-profiler did not start: %w", err)
	}
	version := a.read(versionFile)
	major, _, _ := strings.Cut(version, ".")
	if number, _ := strconv.Atoi(major); number < oldestMajor {
		return problem.New(fmt.Errorf("async-profiler's version is %q", version), fmt.Sprintf("use %d.0 or later", oldestMajor))
	}
	if strings.Contains(log, "Unknown argument") {
		return problem.New(fmt.Errorf("async-profiler %s said %q", version, log), checkOptions)
	}
	return nil
}

func (a agent) start(ctx context.Context, file string, options []string) error {
	log, err := a.command(ctx, slices.Concat(options, []string{"start", "jfr", a.pathOption("file", file)})...)
	switch {
	case err == nil:
		return nil
	case strings.Contains(log, "already started"):
		return errInUse
	case strings.Contains(strings.ToLower(log), "perf"):
		return problem.New(fmt.Errorf("async-profiler did not start: %w", err),
			"use event=cpu or event=ctimer, or allow perf_event_open in the seccomp profile and in kernel.perf_event_paranoid")
	}
	return fmt.Errorf("async-profiler did not start: %w", err)
}

// stop succeeds if nothing is recording: a JVM obeys in the end a stop that we gave up waiting for.
func (a agent) stop(ctx context.Context) error {
	if log, err := a.command(ctx, "stop"); err != nil && !strings.Contains(log, "not active") {
		return fmt.Errorf("async-profiler did not stop: %w", err)
	}
	return nil
}

// command returns what the library logged. Without a log file, that would go to the app's stdout.
func (a agent) command(ctx context.Context, options ...string) (string, error) {
	err := a.jvm.LoadLibrary(ctx, a.library, strings.Join(options, ",")+",loglevel=warn,"+a.pathOption("log", logFile))
	if err != nil && !errors.Is(err, hotspot.ErrAgentFailed) {
		return "", err
	}
	log := a.read(logFile)
	if err != nil {
		err = problem.New(fmt.Errorf("%w, saying %q", err, log), checkOptions)
	}
	return log, err
}

func (a agent) pathOption(option, name string) string {
	return option + "=" + filepath.Join(a.folder, name)
}

// read gives the start of a small file, on one line and without credentials.
func (a agent) read(name string) string {
	file, _, err := openOwned(filepath.Join(a.folder, name), a.jvm.UID)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, 1024)) // What was read will do.
	return config.Redact(strings.Join(strings.Fields(string(text)), " "))
}
