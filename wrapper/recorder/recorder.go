// Package recorder is the second process: it drives a profiler, spools what that makes, and uploads it.
// The init owns every deadline, so nothing here can keep the container alive for long.
package recorder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"profwrap/internal/version"
	"profwrap/uploaders"
	"profwrap/wrapper/cgroup"
	"profwrap/wrapper/config"
	"profwrap/wrapper/internal/link"
	"profwrap/wrapper/internal/problem"
	"profwrap/wrapper/internal/procs"
	"profwrap/wrapper/internal/spool"
	"profwrap/wrapper/manifest"
)

// strictClaimLimit is how long strict mode holds the app for a store that does not answer.
const strictClaimLimit = 10 * time.Second

type recorder struct {
	settings *config.Settings
	log      *slog.Logger
	init     *initLink
	appEnv   []string
	store    uploaders.Browser
	// group is nil if the cgroup cannot be read.
	group           *cgroup.Group
	earlierOOMKills uint64
	run             *run
	shipper         *shipper
}

// Run is the recorder's whole life. It talks to the init on stdin. Ending before it has let the app start is how it
// refuses a strict launch.
func Run(settings *config.Settings, log *slog.Logger) {
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 4)) // A large node must not cost threads.
	ctx, initLink := connect(link.New(os.Stdin))
	r := &recorder{settings: settings, log: log, init: initLink, appEnv: AppEnvironment(settings, initLink.setup.RunID)}
	r.group, _ = cgroup.Own()
	if reading, ok := r.readCgroup(); ok && !initLink.setup.Salvage {
		r.earlierOOMKills = reading.OOMKills
	}
	if err := r.open(ctx); err != nil {
		log.Error(problem.Explain(err, r.unprofiled()))
		return
	}
	go r.reportPendingOnRequest()
	var leftovers sync.WaitGroup
	leftovers.Go(func() { r.finishLeftovers(ctx) })
	if initLink.setup.Salvage {
		<-initLink.exited
		r.run.problem(slog.LevelDebug, errors.New("the recorder died before the app"), "what came after its death may be missing")
		r.nameRun()
		r.run.salvage(ctx, settings, r.appEnv)
		r.shipper.start(ctx)
	} else {
		session := newSession(r)
		defer session.serveCtl(ctx)()
		if !r.record(ctx, session) {
			r.run.spool.Remove()
			return
		}
	}
	r.noteEnd()
	r.run.collect(settings.Collect.Value)
	r.shipper.finish()
	leftovers.Wait()
	if initLink.setup.InitPID == 1 || os.Getenv("KUBERNETES_SERVICE_HOST") != "" {
		writeTerminationMessage(r.shipper.summary)
	}
}

func (r *recorder) unprofiled() string {
	switch {
	case r.init.setup.Salvage:
		return "what the first recorder left is not uploaded"
	case r.settings.Strict.Value && !r.init.appStarted():
		return "the app is not started, because PROFWRAP_STRICT is set"
	}
	return "the app runs unprofiled"
}

func (r *recorder) open(ctx context.Context) (err error) {
	if err := procs.CheckMounted(); err != nil {
		return err
	}
	if r.store, err = OpenStore(ctx, r.settings); err != nil {
		return err
	}
	runSpool, err := r.openSpool(ctx)
	if err != nil {
		return err
	}
	r.init.conn.Send(link.Message{Kind: link.HoldLock, Path: runSpool.LivePath()})
	r.run = r.newRun(runSpool)
	r.shipper = newShipper(r.run, r.store)
	return nil
}

func (r *recorder) newRun(s *spool.Spool) *run {
	return &run{spool: s, log: r.log, progress: r.init.progress, limit: r.spoolLimit(s), added: make(chan struct{}, 1)}
}

// SpoolParent is the folder that holds the spools.
func SpoolParent(settings *config.Settings) string {
	return cmp.Or(settings.SpoolDir.Value, absolute(os.TempDir()))
}

func (r *recorder) openSpool(ctx context.Context) (*spool.Spool, error) {
	setup := r.init.setup
	dir := spool.Dir(SpoolParent(r.settings), setup.RunID)
	for setup.Salvage {
		left, err := spool.Open(dir, false)
		if errors.Is(err, fs.ErrNotExist) {
			break // The first recorder died before it had one.
		}
		if !errors.Is(err, spool.ErrBusy) || ctx.Err() != nil {
			return left, err
		}
		time.Sleep(20 * time.Millisecond) // It has been killed, and its lock goes when it does.
	}
	host, _ := os.Hostname()
	return spool.Create(dir, spool.Run{
		Destination: r.settings.Destination.Value.String(),
		Manifest: manifest.Manifest{Start: manifest.Start{
			Format: manifest.Format, RunID: setup.RunID, Version: version.String(), Host: host,
			Profiler: r.settings.Profiler.Value, Level: string(r.settings.Level.Value), Started: setup.Started.UTC(),
			Spark: config.SparkOf(os.Getenv), ControlPoll: r.settings.ControlPoll.Value.Seconds(),
		}},
	})
}

func (r *recorder) spoolLimit(s *spool.Spool) int64 {
	if r.settings.SpoolLimit.IsSet() {
		return r.settings.SpoolLimit.Value
	}
	limit := int64(2 << 30)
	disk, err := spool.DiskOf(s.Path())
	if err == nil && disk.Total > 0 {
		limit = min(limit, disk.Free/2)
	}
	if reading, ok := r.readCgroup(); ok && disk.InMemory && reading.MemoryLimit > 0 {
		limit = min(limit, int64(reading.MemoryLimit/20))
	}
	return limit
}

func (r *recorder) readCgroup() (cgroup.Reading, bool) {
	if r.group == nil {
		return cgroup.Reading{}, false
	}
	reading, err := r.group.Read()
	return reading, err == nil
}

// record covers the app's life. It returns false if strict mode keeps the app from starting.
func (r *recorder) record(ctx context.Context, session *session) bool {
	if warning := EphemeralWarning(r.settings.Destination.Value); warning != "" {
		r.log.Warn(warning)
	}
	strict := r.settings.Strict.Value
	if err := session.prepare(ctx); err != nil {
		session.halt(err)
		if strict && !r.init.appStarted() {
			return false
		}
	}
	if strict {
		r.init.awaitPID()
		r.nameRun()
		cause := fmt.Errorf("no answer within %s", strictClaimLimit)
		limited, cancel := context.WithTimeoutCause(ctx, strictClaimLimit, cause)
		defer cancel()
		if err := r.shipper.claimOrRefuse(limited); err != nil && !r.init.appStarted() {
			r.log.Error(problem.Explain(err, r.unprofiled()))
			return false
		}
	}
	r.init.startApp()
	r.nameRun()
	r.shipper.start(ctx)
	if r.settings.ControlPoll.Value > 0 {
		go session.poll(ctx)
	}
	session.follow(ctx)
	return true
}

func (r *recorder) nameRun() {
	r.run.spool.Update(func(run *spool.Run) {
		if start := &run.Manifest.Start; !run.Claimed {
			start.PID = r.init.appPID()
			run.Name = r.settings.Output.Value.Name(config.NameValues{
				Host: start.Host, PID: start.PID, Started: start.Started,
				Getenv: func(name string) string { return config.Lookup(r.appEnv, name) },
			})
		}
	})
}

func (r *recorder) noteEnd() {
	reading, hasCgroup := r.readCgroup()
	r.run.spool.Update(func(run *spool.Run) {
		m, exit := &run.Manifest, r.init.exit
		if hasCgroup {
			m.Cgroup = &reading.Cgroup
		}
		if exit == nil {
			m.Ended, m.EndReason = time.Now().UTC(), manifest.EndUnknown
			return
		}
		m.Ended, m.ExitCode, m.Signal = exit.At.UTC(), &exit.Code, unix.SignalName(exit.Signal)
		switch {
		case exit.Code == 128+int(unix.SIGKILL) && reading.OOMKills > r.earlierOOMKills: // A script passes on only the code.
			m.EndReason = manifest.EndOOMKilled
		case exit.Stopped:
			m.EndReason = manifest.EndStopped
		case exit.Signal != 0:
			m.EndReason = manifest.EndKilled
		default:
			m.EndReason = manifest.EndExited
		}
	})
}

func (r *recorder) reportPendingOnRequest() {
	for range r.init.pendingRequests {
		r.log.Info("the app has exited, and the container ends once the profile is safe; waiting for " + r.shipper.describePending())
	}
}
