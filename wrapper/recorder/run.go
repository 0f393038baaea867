package recorder

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/docker/go-units"

	"profwrap/internal/formats"
	"profwrap/wrapper/config"
	"profwrap/wrapper/internal/ctl"
	"profwrap/wrapper/internal/problem"
	"profwrap/wrapper/internal/spool"
	"profwrap/wrapper/manifest"
	"profwrap/wrapper/profilers"
	"profwrap/wrapper/profilers/catalog"
)

const maxProblems = 50

// run is the account of one run: files and problems go in here, and the shipper takes the files out.
type run struct {
	spool    *spool.Spool
	log      *slog.Logger
	progress func()
	limit    int64
	added    chan struct{}
	// queuedBytes is the size of all that the drivers have handed over.
	queuedBytes int64

	warnOfDrops sync.Once
	lastError   atomic.Pointer[ctl.Event]
}

// problem goes to the log and the manifest, once however often it recurs.
func (r *run) problem(level slog.Level, err error, consequence string) {
	text, isNew := problem.Explain(err, consequence), false
	r.spool.Update(func(run *spool.Run) {
		problems := &run.Manifest.Problems
		if isNew = !slices.Contains(*problems, text); isNew && len(*problems) < maxProblems {
			*problems = append(*problems, text)
		}
	})
	if level >= slog.LevelWarn {
		r.lastError.Store(&ctl.Event{Time: time.Now().UTC(), Text: text})
	}
	if isNew {
		r.log.Log(context.Background(), level, text)
	}
}

// add queues a driver's files. isLast says that no profile is expected after them.
func (r *run) add(files []profilers.File, isLast bool) {
	if len(files) == 0 {
		return
	}
	profiles := 0
	for _, file := range files {
		if file.Kind == manifest.KindProfile {
			profiles++
		}
	}
	for _, file := range files {
		entry := newEntry(file.Path, file.Name, file.Kind, file.Verdict)
		if info, err := os.Lstat(file.Path); err == nil {
			entry.Bytes = info.Size()
		}
		r.queuedBytes += entry.Bytes
		r.enqueue(entry, isLast && profiles == 1)
	}
	cause := "dropped while it waited for the store: the spool was at its limit of " + units.BytesSize(float64(r.limit))
	for _, dropped := range r.spool.Trim(r.limit, cause) {
		r.log.Debug("dropped a segment", "segment", dropped.Name)
		r.warnOfDrops.Do(func() {
			r.problem(slog.LevelWarn, problem.New(errors.New("the spool is full"), "mend the store, or raise PROFWRAP_SPOOL_LIMIT"),
				"the oldest segments are dropped, and the manifest names them")
		})
	}
}

func newEntry(path, name string, kind manifest.Kind, verdict formats.Verdict) spool.Entry {
	entry := spool.Entry{Source: path, File: manifest.File{Name: name, Kind: kind, State: manifest.Partial, Note: verdict.Note}}
	if verdict.Complete {
		entry.State = manifest.Complete
	}
	return entry
}

func (r *run) enqueue(entry spool.Entry, isLast bool) {
	if _, err := r.spool.Add(entry, isLast); err != nil {
		r.problem(slog.LevelError, fmt.Errorf("cannot move a file within the spool: %w", err), "it is lost")
	}
	r.progress()
	nudge(r.added)
}

func (r *run) driverEnv(driver profilers.Driver, settings *config.Settings, command, appEnv []string) (profilers.Env, error) {
	dir, err := r.spool.WorkDir(driver.Name)
	return profilers.Env{Settings: settings, Command: command, AppEnv: appEnv, Dir: dir, Log: r.log, Progress: r.progress}, err
}

// salvage queues what the run's profiler had recorded when its recorder died.
func (r *run) salvage(ctx context.Context, settings *config.Settings, appEnv []string) {
	for _, driver := range catalog.Candidates(r.spool.Run().Manifest.Profiler) {
		var files []profilers.File
		env, err := r.driverEnv(driver, settings, nil, appEnv)
		if err == nil {
			files, err = driver.Salvage(ctx, env)
		}
		if r.add(files, true); err != nil {
			r.problem(slog.LevelWarn, err, "the end of the recording is missing")
		}
	}
	r.add(r.newWatcher(settings, nil, appEnv, nil).Collect(), false)
}
