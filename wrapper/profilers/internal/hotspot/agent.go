package hotspot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"profwrap/wrapper/internal/problem"
)

// ErrAgentFailed says that the JVM found an agent, and that the agent reported a failure.
var ErrAgentFailed = errors.New("the agent failed")

// AgentFile says how to find an agent's library or jar, which unlike a tool need not be executable.
type AgentFile struct {
	Tool string
	// Patterns match the file within a folder. Folders are searched if the user names none, and may be globs.
	Patterns, Folders []string
	// Install tells the user how to get the file.
	Install string
}

// Find returns the file's absolute path. given is PROFILER_PATH: the file, its folder, or empty.
func (a AgentFile) Find(given string) (string, error) {
	if isRegular(given) {
		return filepath.Abs(given)
	}
	folders := []string{given}
	if given == "" {
		folders = nil
		for _, glob := range a.Folders {
			matches, _ := filepath.Glob(glob) // A malformed one matches nothing.
			slices.Reverse(matches)           // The newest version sorts last.
			folders = append(folders, matches...)
		}
	}
	for _, folder := range folders {
		for _, pattern := range a.Patterns {
			matches, _ := filepath.Glob(filepath.Join(folder, pattern))
			for _, path := range slices.Backward(matches) {
				if isRegular(path) {
					return filepath.Abs(path)
				}
			}
		}
	}
	if given != "" {
		return "", problem.New(fmt.Errorf("there is no %s at PROFWRAP_PROFILER_PATH=%s", a.Tool, given), "correct the path, or "+a.Install)
	}
	return "", problem.New(fmt.Errorf("%s is not in the image", a.Tool), a.Install+", and name it in PROFWRAP_PROFILER_PATH")
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// LoadLibrary calls a native agent with options, loading it if this is the first time.
func (j JVM) LoadLibrary(ctx context.Context, path, options string) error {
	return j.load(ctx, path, "true", options)
}

// LoadJar starts a Java agent.
func (j JVM) LoadJar(ctx context.Context, path, options string) error {
	if strings.Contains(path, "=") {
		return problem.New(fmt.Errorf("a JVM cannot load an agent from a path with = in it: %s", path), "move the jar")
	}
	return j.load(ctx, "instrument", "false", path+"="+options)
}

func (j JVM) load(ctx context.Context, library, isPath, options string) error {
	answer, err := j.Execute(ctx, "load", library, isPath, options)
	// JDK 8 gives the bare number.
	code, notCode := strconv.Atoi(strings.TrimPrefix(answer, "return code: "))
	switch {
	case notCode == nil && code != 0:
		return fmt.Errorf("%w with code %d", ErrAgentFailed, code)
	case notCode == nil || (err != nil && !errors.Is(err, errRefused)):
		return err
	case strings.Contains(answer, "EnableDynamicAgentLoading"):
		return problem.New(errors.New("the JVM lets no agent be loaded while it runs"), "give it -XX:+EnableDynamicAgentLoading")
	}
	return problem.New(fmt.Errorf("cannot load %s: %w", library, Refusal(answer)),
		"use a build for this image's processor and C library, in a place that the JVM's user can read")
}
