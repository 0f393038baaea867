package recorder

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"profwrap/wrapper/config"
	"profwrap/wrapper/internal/procs"
	"profwrap/wrapper/internal/spool"
	"profwrap/wrapper/profilers"
)

// prepare does what can be done before the app runs, which for a wrapping profiler includes the launch.
func (s *session) prepare(ctx context.Context) error {
	if s.halted != nil {
		return nil //nolint:nilerr // Its cause has been reported already.
	}
	driver, known := ExpectedDriver(s.finder.drivers, s.settings, s.init.setup.Command)
	if !known {
		return nil
	}
	profiler, err := s.profilerFor(driver)
	if err == nil {
		err = s.checkBounds()
	}
	if err != nil || !driver.TraitsFor(s.settings).WrapsApp {
		return err
	}
	launcher := profiler.(profilers.Launcher)
	toolEnded, err := launcher.Launch(s.init.setup.Keeper)
	if err != nil {
		return err
	}
	s.launcher = launcher
	select {
	case err := <-toolEnded:
		return err
	case <-s.init.hasPID:
	}
	app, err := procs.Find(s.init.appPID())
	if err != nil || !s.init.wasHeld.Load() {
		s.halted = errors.New("the app had to start before " + driver.Name + " was ready, and runs unprofiled")
		s.log.Warn(s.halted.Error())
		return nil //nolint:nilerr // It has been said, and is no fault of the set-up.
	}
	s.target, s.driver, s.everFound = &app, driver, true
	if !s.shouldRecord() {
		return nil
	}
	return s.startRecording(ctx)
}

// ExpectedDriver is the one that was named, or the one that auto will pick as far as the command shows.
func ExpectedDriver(candidates []profilers.Driver, settings *config.Settings, command []string) (profilers.Driver, bool) {
	if settings.Profiler.Value != config.ProfilerAuto && len(candidates) == 1 {
		return candidates[0], true
	}
	if settings.Target.IsSet() {
		return profilers.Driver{}, false
	}
	return DriverFor(candidates, procs.Process{Args: command})
}

func (s *session) profilerFor(driver profilers.Driver) (profilers.Profiler, error) {
	if profiler := s.profilers[driver.Name]; profiler != nil {
		return profiler, nil
	}
	s.run.spool.Update(func(run *spool.Run) { run.Manifest.Profiler = driver.Name })
	for _, entry := range s.settings.All() {
		name := strings.TrimPrefix(entry.Name, config.Prefix)
		if entry.IsSet() && slices.Contains(profilers.OptionalSettings, name) && !slices.Contains(driver.Reads, name) {
			s.log.Warn(fmt.Sprintf("%s has no effect with the profiler %s", entry.Name, driver.Name))
		}
	}
	if driver.TraitsFor(s.settings).Unbroken && s.settings.Interval.Value > 0 {
		s.log.Warn("PROFWRAP_INTERVAL has no effect: a tool that wraps the app cannot be cut into segments")
	}
	env, err := s.run.driverEnv(driver, s.settings, s.init.setup.Command, s.appEnv)
	if err != nil {
		return nil, err
	}
	profiler, err := driver.New(env)
	if err == nil {
		s.profilers[driver.Name] = profiler
	}
	return profiler, err
}
