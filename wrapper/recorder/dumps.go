package recorder

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"os"
	"time"

	"profwrap/wrapper/config"
	"profwrap/wrapper/internal/spool"
	"profwrap/wrapper/profilers"
	"profwrap/wrapper/profilers/postmortem"
)

// AppEnvironment is what the app of the run with this id starts with.
func AppEnvironment(settings *config.Settings, runID string) []string {
	env := config.AppEnvironment(os.Environ())
	if settings.DumpOn.Value[config.DumpOnOOM] {
		return postmortem.FatalDumpEnv(env, spool.WorkDirOf(spool.Dir(SpoolParent(settings), runID), postmortem.Name))
	}
	return env
}

func (r *run) newWatcher(settings *config.Settings, command, appEnv []string, room func() int64) *postmortem.Watcher {
	env, _ := r.driverEnv(postmortem.Runtimes, settings, command, appEnv) // Without its folder, each use says so.
	return postmortem.New(env, r.spool.Run().Manifest.Started, room)
}

// dumpRoom is not bound by SPOOL_LIMIT, which is meant for segments and would rule out most heaps.
func (s *session) dumpRoom() int64 {
	room := int64(math.MaxInt64)
	disk, err := spool.DiskOf(s.run.spool.Path())
	if err == nil {
		room = disk.Spare()
	}
	if reading, _ := s.readCgroup(); disk.InMemory && reading.MemoryLimit > 0 {
		room = min(room, int64(reading.MemoryLimit)-int64(reading.WorkingSet))
	}
	if s.settings.UploadLimit.IsSet() {
		room = min(room, s.settings.UploadLimit.Value-s.run.queuedBytes)
	}
	return room
}

// watchRuntime keeps the watcher on a live JVM or .NET process, and queues what that leaves.
func (s *session) watchRuntime(ctx context.Context) {
	s.run.add(s.watcher.Collect(), false)
	err := s.watcher.Tend()
	if !s.watcher.Alive() && time.Now().After(s.nextRuntimeSearch) {
		// An app that has had none for a while probably never will.
		pause := time.Since(s.init.setup.Started)
		if s.settings.DumpOn.Value[config.DumpOnOOM] {
			pause /= 20 // Until it is found, it cannot be told to dump.
		}
		s.nextRuntimeSearch = time.Now().Add(min(time.Minute, pause))
		runtimes := finder{drivers: []profilers.Driver{postmortem.Runtimes}, pattern: s.finder.pattern, init: s.init}
		if process, _, found := runtimes.find(); found {
			ctx, cancel := s.untilAppExit(ctx)
			defer cancel()
			if err = s.watcher.Follow(ctx, process); err == nil && s.settings.DumpOn.Value[config.DumpOnOOM] {
				s.log.Info("a dump will be taken if the runtime runs out of memory", "pid", process.PID)
			}
		}
	}
	if err != nil && !errors.Is(err, os.ErrProcessDone) && s.watcher.Alive() && !s.init.appExited() {
		s.run.problem(slog.LevelWarn, err, "PROFWRAP_DUMP_ON=oom gives none while that is so")
	}
}

func (s *session) dump(ctx context.Context) error {
	s.nextRuntimeSearch = time.Time{}
	s.watchRuntime(ctx)
	files, err := s.watcher.Dump(ctx)
	if s.run.add(files, false); err != nil && !errors.Is(err, postmortem.ErrNoRuntime) {
		s.run.problem(slog.LevelError, err, "the dump is missing")
	}
	return err
}
