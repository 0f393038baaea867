package recorder

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/docker/go-units"

	"profwrap/wrapper/cgroup"
	"profwrap/wrapper/config"
	"profwrap/wrapper/internal/problem"
	"profwrap/wrapper/internal/spool"
	"profwrap/wrapper/profilers/postmortem"
)

const (
	// guardPeriod is short because memory and disks can fill fast. What costs more is looked at every watchPeriod.
	guardPeriod = 250 * time.Millisecond
	watchPeriod = time.Second

	memoryCutGap  = 30 * time.Second
	memoryDumpGap = 10 * time.Minute
	// memoryRearm is how far below the trigger the working set must fall before it can cross again.
	memoryRearm = 0.05
)

// memoryTrigger fires once for each crossing of its share of the limit, and not more often than memoryCutGap.
type memoryTrigger struct {
	share     float64
	crossed   bool
	lastFired time.Time
}

func (m *memoryTrigger) fires(reading cgroup.Reading, now time.Time) bool {
	if m.share == 0 || reading.MemoryLimit == 0 {
		return false
	}
	used := float64(reading.WorkingSet) / float64(reading.MemoryLimit)
	m.crossed = m.crossed && used >= m.share-memoryRearm
	if used < m.share || m.crossed || now.Sub(m.lastFired) < memoryCutGap {
		return false
	}
	m.crossed, m.lastFired = true, now
	return true
}

// guard keeps the recording within its bounds, and saves it before an OOM kill takes us too.
func (s *session) guard(ctx context.Context) {
	s.guardMemory(ctx)
	if s.recording != nil && !s.unbroken() {
		s.stopAtBounds(ctx)
	}
}

func (s *session) stopAtBounds(ctx context.Context) bool {
	err := s.checkBounds()
	if err != nil {
		s.halted = err
		s.run.problem(slog.LevelError, err, "recording stops, and the app runs on")
		s.stop(ctx, true)
	}
	return err != nil
}

func (s *session) guardMemory(ctx context.Context) {
	if s.memory.share == 0 || (!s.hasMemoryLimit && time.Since(s.memoryRead) < memoryCutGap) {
		return // A pod can be given a limit while it runs.
	}
	reading, _ := s.readCgroup()
	s.hasMemoryLimit, s.memoryRead = reading.MemoryLimit > 0, time.Now()
	if !s.memory.fires(reading, s.memoryRead) {
		return
	}
	// If we are killed, this is what the next container puts in the manifest.
	s.run.spool.Update(func(run *spool.Run) { run.Manifest.Cgroup = &reading.Cgroup })
	s.run.problem(slog.LevelWarn, fmt.Errorf("memory use reached %.0f%% of the limit of %s", 100*s.memory.share, units.BytesSize(float64(reading.MemoryLimit))),
		"what is recorded is uploaded now, in case the container is killed")
	s.cut(ctx, true)
	if s.settings.DumpOn.Value[config.DumpOnMemory] && time.Since(s.lastDump) >= memoryDumpGap {
		s.lastDump = time.Now()
		if err := s.dump(ctx); errors.Is(err, postmortem.ErrNoRuntime) {
			s.run.problem(slog.LevelError, err, "the dump is missing")
		}
	}
}

func (s *session) checkBounds() error {
	if disk, err := spool.DiskOf(s.run.spool.Path()); err == nil && disk.Spare() < 0 {
		return problem.New(errors.New("the spool's disk is nearly full"), "free some space, or put PROFWRAP_SPOOL_DIR on a larger volume")
	}
	if limit := s.settings.UploadLimit; limit.IsSet() && s.run.queuedBytes >= limit.Value {
		return problem.New(errors.New("the run has reached PROFWRAP_UPLOAD_LIMIT"), "raise it, or lower PROFWRAP_LEVEL")
	}
	return nil
}

// watch looks for the target's exit, and for an open segment that has grown too large.
func (s *session) watch(ctx context.Context) {
	s.watchRuntime(ctx)
	if s.recording == nil || s.unbroken() {
		return
	}
	limit := s.run.limit / 2
	if s.settings.UploadLimit.IsSet() {
		limit = min(limit, s.settings.UploadLimit.Value-s.run.queuedBytes)
	}
	if !s.target.Alive() {
		s.onRecordingEnded(ctx)
	} else if s.run.spool.WorkBytes(s.driver.Name)-s.workAfterCut > limit {
		s.cut(ctx, false)
	}
}
