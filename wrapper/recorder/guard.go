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
	"profwrap/wrapper/profilers"
	"profwrap/wrapper/profilers/postmortem"
)

const (
	// ampleBytes of memory or disk are seldom filled within a slow beat.
	ampleBytes = 2 << 30

	limitRefresh  = 10 * time.Second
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

// guard keeps the recording within its bounds, and saves it before an OOM kill takes us too. It says how soon to
// look again.
func (s *session) guard(ctx context.Context) profilers.Beat {
	hasAmpleMemory := s.guardMemory(ctx)
	if s.recording != nil && !s.unbroken() {
		s.stopAtBounds(ctx)
	}
	if disk, _ := spool.DiskOf(s.run.spool.Path()); hasAmpleMemory && disk.Spare() > ampleBytes {
		return profilers.Slow
	}
	return profilers.Fast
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

func (s *session) guardMemory(ctx context.Context) (isAmple bool) {
	if s.memory.share == 0 || s.group == nil {
		return true
	}
	// The full reading is dear. It is still taken now and then, since a pod's limit can change while it runs.
	if time.Since(s.memoryRead) < limitRefresh {
		if s.memoryLimit == 0 {
			return true
		}
		if usage, err := s.group.Usage(); err == nil && !s.memory.crossed && s.belowTrigger(usage) > 0 {
			return s.belowTrigger(usage) > ampleBytes
		}
	}
	reading, _ := s.readCgroup()
	s.memoryLimit, s.memoryRead = reading.MemoryLimit, time.Now()
	if s.memory.fires(reading, s.memoryRead) {
		s.saveBeforeOOM(ctx, reading)
	}
	return s.memoryLimit == 0 || s.belowTrigger(reading.WorkingSet) > ampleBytes
}

func (s *session) belowTrigger(used uint64) float64 {
	return s.memory.share*float64(s.memoryLimit) - float64(used)
}

func (s *session) saveBeforeOOM(ctx context.Context, reading cgroup.Reading) {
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
