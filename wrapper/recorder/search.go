package recorder

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"profwrap/wrapper/config"
	"profwrap/wrapper/profilers"
)

// searchWarning is how long we look for a target before we say so.
const searchWarning = time.Minute

// begin starts a recording if there is a target for one, and otherwise says when to look again.
func (s *session) begin(ctx context.Context) {
	if !s.findTarget() || s.spent {
		return
	}
	err := s.startRecording(ctx)
	switch {
	case err == nil:
	case s.init.appExited() || errors.Is(err, os.ErrProcessDone) || !s.target.Alive():
		s.spent, s.searchDue = true, time.After(0) // It was only a helper, perhaps.
	case len(s.finder.drivers) > 1 && s.target.PID != s.init.appPID():
		// Auto may have met a start script's Python helper, which must not cost the JVM its profile.
		s.finder.drivers = slices.DeleteFunc(s.finder.drivers, func(driver profilers.Driver) bool { return driver.Name == s.driver.Name })
		s.run.problem(slog.LevelError, err, fmt.Sprintf("process %d is not profiled", s.target.PID))
		s.target, s.everFailed, s.searchDue = nil, true, time.After(0)
	default:
		s.halt(err)
	}
}

func (s *session) findTarget() bool {
	if s.target != nil && s.target.Alive() {
		return true
	}
	if s.target != nil || s.searchBegan.IsZero() {
		s.target, s.searchBegan = nil, time.Now()
	}
	process, driver, found := s.finder.find()
	if found {
		s.target, s.driver, s.spent, s.everFound = &process, driver, false, true
		return true
	}
	// Often at first, to catch the start-up.
	searched := time.Since(s.searchBegan)
	s.searchDue = time.After(min(2*time.Second, max(10*time.Millisecond, searched/20)))
	if searched > searchWarning && !s.everFound && !s.warnedOfSearch {
		s.warnedOfSearch = true
		s.run.problem(slog.LevelWarn, s.finder.notFound(), "nothing is recorded until one starts")
	}
	return false
}

func (s *session) explainSilence() {
	switch {
	case s.everRecorded || s.everFailed || s.halted != nil || s.levels.current() == config.LevelOff:
	case !s.inWindow:
		s.run.problem(slog.LevelWarn, errors.New("the app exited within PROFWRAP_DELAY"), "nothing was recorded")
	case s.everFound || time.Since(s.init.setup.Started) < time.Second:
		s.run.problem(slog.LevelWarn, errors.New("the app exited before the profiler could attach"), "nothing was recorded")
	default:
		s.run.problem(slog.LevelError, s.finder.notFound(), "nothing was recorded")
	}
}
