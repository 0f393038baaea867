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
	"profwrap/wrapper/internal/procs"
	"profwrap/wrapper/profilers"
	"profwrap/wrapper/profilers/catalog"
	"profwrap/wrapper/profilers/postmortem"
)

const (
	// slowShutdown is how long after a stop signal we cut, in case SIGKILL comes before the app's exit.
	slowShutdown = 2 * time.Second
	// scriptLag is how long a start script may take to exit after the process that it ran.
	scriptLag = 250 * time.Millisecond
	// survivedSignal is when we take it that the app is not going to stop after all, and record again.
	survivedSignal = 30 * time.Second
	// searchWarning is how long we look for a target before we say so.
	searchWarning = time.Minute
)

// session decides when to record, from the app's start to its exit. One goroutine runs it.
type session struct {
	*recorder
	finder    finder
	profilers map[string]profilers.Profiler
	launcher  profilers.Launcher

	level config.Level
	// inWindow is false before DELAY and after DURATION. halted is for good.
	inWindow, halted bool

	// target is kept until it exits. It is spent if its recording failed or ended by itself.
	target                    *procs.Process
	driver                    profilers.Driver
	spent                     bool
	searchBegan               time.Time
	everFound, warnedOfSearch bool

	recording                profilers.Recording
	everRecorded, everFailed bool
	// workAfterCut is the size of the driver's folder when it was last emptied.
	workAfterCut int64

	memory                                  memoryTrigger
	hasMemoryLimit                          bool
	watcher                                 *postmortem.Watcher
	memoryRead, lastDump, nextRuntimeSearch time.Time

	searchDue, cutDue, windowEnds, resumeDue <-chan time.Time
}

func newSession(r *recorder) *session {
	drivers := catalog.Candidates(r.settings.Profiler.Value)
	return &session{
		recorder: r, finder: finder{drivers: drivers, pattern: r.settings.Target.Value, init: r.init},
		profilers: map[string]profilers.Profiler{},
		level:     r.settings.Level.Value, inWindow: r.settings.Delay.Value == 0, halted: len(drivers) == 0,
		memory: memoryTrigger{share: r.settings.MemoryTrigger.Value},
	}
}

func (s *session) shouldRecord() bool {
	return s.inWindow && s.level != config.LevelOff && !s.halted && s.resumeDue == nil
}

func (s *session) halt(err error) {
	s.halted = true
	s.run.problem(slog.LevelError, err, s.unprofiled())
}

func (s *session) follow(ctx context.Context) {
	var windowOpens, shutdownIsSlow <-chan time.Time
	if !s.inWindow {
		windowOpens = time.After(s.settings.Delay.Value)
	}
	s.watcher = s.run.newWatcher(s.settings, s.init.setup.Command, s.appEnv, s.dumpRoom)
	s.watcher.ExpectCrashOf(s.init.appPID())
	guard, watch := time.Tick(guardPeriod), time.Tick(watchPeriod)
	for !s.init.appExited() {
		if s.recording == nil && s.shouldRecord() && s.searchDue == nil {
			s.begin(ctx)
		}
		var toolEnded <-chan struct{}
		if s.recording != nil {
			toolEnded = s.recording.Ended()
		}
		select {
		case <-s.init.exited:
		case <-s.searchDue:
			s.searchDue = nil
		case <-windowOpens:
			s.inWindow = true
		case <-s.windowEnds:
			s.inWindow = false
			s.stop(ctx, true)
		case <-s.cutDue:
			s.cut(ctx, false)
		case <-s.init.stopSignals:
			if shutdownIsSlow == nil {
				shutdownIsSlow = time.After(slowShutdown)
			}
			s.stopBeforeSignal(ctx)
		case <-s.resumeDue:
			s.resumeDue = nil
		case <-shutdownIsSlow:
			shutdownIsSlow = nil
			s.cut(ctx, true)
		case <-toolEnded:
			s.onRecordingEnded(ctx)
		case <-guard:
			s.guard(ctx)
		case <-watch:
			s.watch(ctx)
		}
	}
	s.stop(ctx, true)
	if s.launcher != nil {
		s.launcher.Close(ctx)
	}
	s.run.add(s.watcher.Collect(), false)
	s.explainSilence()
}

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

func (s *session) startRecording(ctx context.Context) error {
	profiler, err := s.profilerFor(s.driver)
	if err != nil {
		return err
	}
	if err := s.checkBounds(); err != nil {
		return err
	}
	ctx, cancel := s.untilAppExit(ctx)
	defer cancel()
	recording, err := profiler.Start(ctx, *s.target, s.level)
	if err != nil {
		return err
	}
	if duration := s.settings.Duration.Value; duration > 0 && !s.everRecorded {
		s.windowEnds = time.After(duration)
	}
	s.recording, s.everRecorded = recording, true
	s.scheduleCut()
	s.init.holdSignals(s.signalHold())
	s.log.Info(RecordingStarted, "profiler", s.driver.Name, "preset", s.level, "pid", s.target.PID, "destination", s.settings.Destination.Value.String())
	if s.interval() == 0 {
		s.log.Info("this recording is not cut into segments, so it is lost if the whole container is killed")
	}
	return nil
}

func (s *session) untilAppExit(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-s.init.exited:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// RecordingStarted is the log message that `profwrap check` waits for.
const RecordingStarted = "recording"

func (s *session) unbroken() bool { return s.driver.TraitsFor(s.settings).Unbroken }

func (s *session) interval() time.Duration {
	switch {
	case s.unbroken():
		return 0
	case s.settings.Interval.IsSet():
		return s.settings.Interval.Value
	}
	return s.driver.Interval
}

func (s *session) signalHold() time.Duration {
	if s.driver.SignalHold > 0 && s.settings.SignalHold.IsSet() {
		return s.settings.SignalHold.Value
	}
	return s.driver.SignalHold
}

// stopBeforeSignal is for tools whose output dies with the app. The init holds the signal meanwhile.
func (s *session) stopBeforeSignal(ctx context.Context) {
	if s.driver.SignalHold == 0 {
		return
	}
	s.resumeDue = time.After(survivedSignal)
	if forewarned, ok := s.recording.(profilers.Forewarned); ok {
		forewarned.BeforeSignal(ctx)
		s.init.holdSignals(0)
	}
	s.stop(ctx, true)
}

func (s *session) scheduleCut() {
	s.workAfterCut = s.run.spool.WorkBytes(s.driver.Name)
	if interval := s.interval(); interval > 0 {
		s.cutDue = time.After(interval)
	}
}

func (s *session) cut(ctx context.Context, urgent bool) {
	if s.recording == nil || s.unbroken() {
		return
	}
	if s.stopAtBounds(ctx) { // A cut opens a new file, which a full disk may turn into the app's death.
		return
	}
	files, err := s.recording.Cut(ctx, urgent)
	s.run.add(files, false)
	if err != nil && err != profilers.ErrEnded { //nolint:errorlint // Joined with another error, it is worth a line.
		s.run.problem(slog.LevelWarn, fmt.Errorf("cannot cut a whole segment: %w", err), "")
	}
	if errors.Is(err, profilers.ErrEnded) {
		s.spent = true
		s.stop(ctx, urgent || s.appFollows())
		return
	}
	s.scheduleCut()
}

func (s *session) onRecordingEnded(ctx context.Context) {
	s.spent = true
	isLast := s.appFollows() || s.target.Alive()
	if s.stop(ctx, isLast) && s.target.Alive() {
		s.log.Info("the profiler has finished; the app runs on")
	}
}

// appFollows waits a moment for the app's exit, which decides whether a lone profile needs a number.
func (s *session) appFollows() bool {
	select {
	case <-s.init.exited:
		return true
	case <-time.After(scriptLag):
		return false
	}
}

// stop says whether all went well.
func (s *session) stop(ctx context.Context, isLast bool) bool {
	if s.recording == nil {
		return true
	}
	files, err := s.recording.Stop(ctx)
	s.recording, s.cutDue = nil, nil
	s.init.holdSignals(0)
	s.run.add(files, isLast)
	switch {
	case err != nil && len(files) == 0:
		s.run.problem(slog.LevelError, err, "what it recorded since its last cut is lost")
	case err != nil:
		s.run.problem(slog.LevelError, err, "the profile lacks its end")
	}
	return err == nil
}

func (s *session) explainSilence() {
	switch {
	case s.everRecorded || s.everFailed || s.halted || s.level == config.LevelOff:
	case !s.inWindow:
		s.run.problem(slog.LevelWarn, errors.New("the app exited within PROFWRAP_DELAY"), "nothing was recorded")
	case s.everFound || time.Since(s.init.setup.Started) < time.Second:
		s.run.problem(slog.LevelWarn, errors.New("the app exited before the profiler could attach"), "nothing was recorded")
	default:
		s.run.problem(slog.LevelError, s.finder.notFound(), "nothing was recorded")
	}
}
