package recorder

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"profwrap/wrapper/internal/problem"
	"profwrap/wrapper/internal/procs"
	"profwrap/wrapper/profilers"
)

// finder picks the process to profile, and the driver for it.
type finder struct {
	drivers []profilers.Driver
	// pattern is nil unless the user has named the target.
	pattern *regexp.Regexp
	init    *initLink
}

func (f finder) find() (procs.Process, profilers.Driver, bool) {
	if f.pattern == nil && len(f.drivers) == 1 && f.drivers[0].Fits == nil {
		app, err := procs.Find(f.init.appPID())
		return app, f.drivers[0], err == nil
	}
	for _, process := range procs.Descendants(f.init.setup.InitPID, os.Getpid()) {
		if !f.isWanted(process) {
			continue
		}
		if driver, fits := DriverFor(f.drivers, process); fits {
			return process, driver, true
		}
	}
	return procs.Process{}, profilers.Driver{}, false
}

// DriverFor returns the first of drivers that can profile the process.
func DriverFor(drivers []profilers.Driver, process procs.Process) (profilers.Driver, bool) {
	for _, driver := range drivers {
		if driver.Fits == nil || driver.Fits(process) {
			return driver, true
		}
	}
	return profilers.Driver{}, false
}

func (f finder) isWanted(process procs.Process) bool {
	if f.pattern != nil {
		return !onlyPassesOn(process) && f.pattern.MatchString(strings.Join(process.Args, " "))
	}
	return !isLauncher(process)
}

// onlyPassesOn knows programs whose command line holds the real command's, and so matches the same patterns.
func onlyPassesOn(process procs.Process) bool {
	switch process.Program() {
	case "sh", "bash", "dash", "ash", "zsh":
		return slices.ContainsFunc(process.Args[1:min(3, len(process.Args))], func(arg string) bool {
			return strings.HasPrefix(arg, "-") && strings.HasSuffix(arg, "c")
		})
	}
	return slices.Contains([]string{"tini", "dumb-init", "profwrap", "gosu", "su-exec", "su", "sudo", "env", "timeout"}, process.Program())
}

// isLauncher knows the short-lived helpers that start scripts run before the real thing.
func isLauncher(process procs.Process) bool {
	last := process.Args[len(process.Args)-1]
	return last == "-version" || last == "--version" || strings.HasSuffix(last, "find_spark_home.py") ||
		slices.Contains(process.Args, "org.apache.spark.launcher.Main")
}

func (f finder) notFound() error {
	var wanted []string
	for _, driver := range f.drivers {
		if driver.Wants != "" {
			wanted = append(wanted, driver.Wants)
		}
	}
	description := "process"
	if len(wanted) > 0 {
		description = "process that is " + strings.Join(wanted, " or ")
	}
	if f.pattern != nil {
		return problem.New(fmt.Errorf("found no %s and matches PROFWRAP_TARGET", description), "check the pattern against the command line that ps shows")
	}
	return problem.New(errors.New("found no "+description), "choose another PROFWRAP_PROFILER; custom runs any tool")
}
