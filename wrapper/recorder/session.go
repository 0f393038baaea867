package recorder

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"profwrap/wrapper/config"
	"profwrap/wrapper/internal/ctl"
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
)

// session decides when to record, from the app's start to its exit. One goroutine runs it.
type session struct {
	*recorder
	finder    finder
	profilers map[string]profilers.Profiler
	launcher  profilers.Launcher

	levels levels
	// inWindow is false before DELAY and after DURATION.
	inWindow bool
	// halted is why nothing more is recorded, unless someone asks for it.
	halted error
	// orders and published are the only ways in for other goroutines.
	orders    chan func(context.Context)
	published atomic.Pointer[ctl.State]

	// target is kept until it exits. It is spent if its recording failed or ended by itself.
	target                    *procs.Process
	driver                    profilers.Driver
	spent                     bool
	searchBegan               time.Time
	everFound, warnedOfSearch bool

	recording                profilers.Recording
	recordingLevel           config.Level
	everRecorded, everFailed bool
	// workAfterCut is the size of the driver's folder when it was last emptied.
	workAfterCut int64

	memory                                  memoryTrigger
	memoryLimit                             uint64
	watcher                                 *postmortem.Watcher
	memoryRead, lastDump, nextRuntimeSearch time.Time

	searchDue, cutDue, windowEnds, resumeDue <-chan time.Time
}

func newSession(r *recorder) *session {
	drivers := catalog.Candidates(r.settings.Profiler.Value)
	s := &session{
		recorder: r, finder: finder{drivers: drivers, pattern: r.settings.Target.Value, init: r.init},
		profilers: map[string]profilers.Profiler{},
		levels:    levels{configured: r.settings.Level.Value}, inWindow: r.settings.Delay.Value == 0,
		memory: memoryTrigger{share: r.settings.MemoryTrigger.Value}, orders: make(chan func(context.Context)),
	}
	if len(drivers) == 0 {
		s.halted = errors.New("there is no profiler")
	}
	s.publish()
	return s
}

func (s *session) shouldRecord() bool {
	return (s.inWindow || s.levels.steered()) && s.levels.current() != config.LevelOff && s.halted == nil && s.resumeDue == nil
}

// settle stops and starts so that what is recorded is what should be.
func (s *session) settle(ctx context.Context) {
	if s.recording != nil && (!s.shouldRecord() || s.recordingLevel != s.levels.current()) {
		s.stop(ctx, false)
	}
	if s.recording == nil && s.shouldRecord() && s.searchDue == nil {
		s.begin(ctx)
	}
	if duration := s.settings.Duration.Value; duration > 0 && s.recording != nil && s.windowEnds == nil && !s.levels.steered() {
		s.windowEnds = time.After(duration)
	}
}

func (s *session) halt(err error) {
	s.halted = err
	s.run.problem(slog.LevelError, err, s.unprofiled())
}

func (s *session) follow(ctx context.Context) {
	var windowOpens, shutdownIsSlow <-chan time.Time
	if !s.inWindow {
		windowOpens = time.After(s.settings.Delay.Value)
	}
	s.watcher = s.run.newWatcher(s.settings, s.init.setup.Command, s.appEnv, s.dumpRoom)
	s.watcher.ExpectCrashOf(s.init.appPID())
	guard, watch := profilers.Fast.Next(), profilers.Slow.Next()
	for !s.init.appExited() {
		s.settle(ctx)
		s.publish()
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
			if s.inWindow = false; !s.levels.steered() {
				s.stop(ctx, true)
			}
		case order := <-s.orders:
			order(ctx)
		case <-s.levels.expired:
			s.levels.expire()
			s.log.Info("the time is up, and the level is " + string(s.levels.current()) + " again")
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
			guard = s.guard(ctx).Next()
		case <-watch:
			s.watch(ctx)
			watch = profilers.Slow.Next()
		}
	}
	s.stop(ctx, true)
	s.publish()
	if s.launcher != nil {
		s.launcher.Close(ctx)
	}
	s.run.add(s.watcher.Collect(), false)
	s.explainSilence()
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
	recording, err := profiler.Start(ctx, *s.target, s.levels.current())
	if err != nil {
		return err
	}
	s.recording, s.recordingLevel, s.everRecorded = recording, s.levels.current(), true
	s.scheduleCut()
	s.init.holdSignals(s.signalHold())
	s.log.Info(RecordingStarted, "profiler", s.driver.Name, "preset", s.recordingLevel, "pid", s.target.PID, "destination", s.settings.Destination.Value.String())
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
