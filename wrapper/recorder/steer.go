package recorder

import (
	"context"
	"errors"
	"fmt"
	"time"

	"profwrap/wrapper/config"
	"profwrap/wrapper/internal/ctl"
	"profwrap/wrapper/internal/problem"
	"profwrap/wrapper/internal/procs"
	"profwrap/wrapper/profilers"
	"profwrap/wrapper/profilers/postmortem"
)

var errAppExited = problem.New(errors.New("the app has exited"), "nothing; what was recorded is being uploaded")

// outcome is what an order caused at once.
type outcome struct {
	uploads ticket
	note    string
	err     error
	// early says that the order may succeed once the app has got further with its start.
	early bool
}

// serveCtl returns the function that ends it.
func (s *session) serveCtl(ctx context.Context) func() {
	stop, err := ctl.Serve(func(order ctl.Order) (reply ctl.Reply) {
		if order.Verb != ctl.Status {
			result := s.submit(order, "ctl")
			uploaded, err := s.shipper.await(ctx, result.uploads)
			reply.Uploaded, reply.Note = uploaded, result.note
			if result.err != nil {
				err = result.err
			}
			if err != nil {
				reply.Error = problem.Explain(err, "")
			}
		}
		reply.State = s.state()
		return reply
	})
	if err != nil {
		s.log.Warn(problem.Explain(fmt.Errorf("cannot open the control socket: %w", err), "`profwrap ctl` does not work here"))
		return func() {}
	}
	return stop
}

// submit has the session's goroutine carry out an order.
func (s *session) submit(order ctl.Order, from string) outcome {
	done := make(chan outcome, 1)
	action := func(ctx context.Context) {
		uploads, lastID := s.shipper.newTicket(), s.run.spool.Run().LastID
		result := s.obey(ctx, order, from)
		result.uploads = uploads.forEntries(lastID+1, s.run.spool.Run().LastID)
		if order.Verb == ctl.Snapshot && result.err == nil && result.uploads.isEmpty() {
			result.err = problem.New(errors.New("the profiler had nothing new to give"), "try again when the app has done some work")
		}
		s.publish()
		done <- result
	}
	select {
	case s.orders <- action:
		return <-done
	case <-s.init.exited:
		return outcome{err: errAppExited}
	}
}

func (s *session) obey(ctx context.Context, order ctl.Order, from string) outcome {
	switch order.Verb {
	case ctl.Dump:
		err := s.dump(ctx)
		return outcome{err: err, early: errors.Is(err, postmortem.ErrNoRuntime)}
	case ctl.Snapshot:
		return s.snapshot(ctx)
	case ctl.Start:
		order.Level = s.levels.forStart()
	case ctl.Stop:
		order.Level = config.LevelOff
	}
	level, err := config.ParseLevel(string(order.Level))
	if err == nil {
		err = s.checkSteerable()
	}
	if err != nil {
		return outcome{err: err}
	}
	var until time.Time
	if order.For != 0 {
		until = time.Now().Add(order.For)
	}
	s.levels.set(level, until)
	s.log.Info("the level is now "+string(level), "by", from)
	s.halted, s.spent, s.searchDue, s.resumeDue = nil, false, nil, nil // Whatever ended the last attempt may have passed.
	s.settle(ctx)
	if level == config.LevelOff || s.halted != nil {
		return outcome{err: s.halted}
	}
	if s.recording == nil {
		return outcome{note: "recording begins when there is a process to profile"}
	}
	return outcome{note: s.traits().Caveat}
}

// traits are known without a target, since the drivers that auto picks from have none.
func (s *session) traits() profilers.Traits {
	if len(s.finder.drivers) != 1 {
		return profilers.Traits{}
	}
	return s.finder.drivers[0].TraitsFor(s.settings)
}

func (s *session) checkSteerable() error {
	switch traits := s.traits(); {
	case len(s.finder.drivers) == 0:
		return problem.New(errors.New("there is no profiler to steer"), "start the container with a PROFWRAP_PROFILER")
	case traits.Fixed != nil:
		return traits.Fixed
	case traits.WrapsApp && !s.everFound:
		return problem.New(errors.New("the app was not launched under "+s.finder.drivers[0].Name), "see why in the container's log, and restart it")
	}
	return nil
}

func (s *session) snapshot(ctx context.Context) outcome {
	if err := s.checkSteerable(); err != nil {
		return outcome{err: err}
	}
	if s.recording == nil {
		cause := problem.New(errors.New("nothing is being recorded, so there is no snapshot"), "raise the level first, or see the last error in `profwrap ctl status`")
		return outcome{err: cause, early: s.shouldRecord()}
	}
	s.cut(ctx, false)
	return outcome{err: s.halted}
}

// publish lets status answer while the session's goroutine is busy.
func (s *session) publish() {
	state := ctl.State{Level: s.levels.current(), ConfiguredLevel: s.levels.configured, Recording: s.recording != nil}
	if until := s.levels.until.UTC(); !until.IsZero() {
		state.LevelUntil = &until
	}
	if s.target != nil {
		state.Target = &ctl.Target{PID: s.target.PID}
	}
	s.published.Store(&state)
}

func (s *session) state() ctl.State {
	state, run := *s.published.Load(), s.run.spool.Run()
	if known := state.Target; known != nil {
		state.Target = nil
		if process, err := procs.Find(known.PID); err == nil { // It may have become another program since it was found.
			state.Target = &ctl.Target{PID: process.PID, Program: process.Program()}
		}
	}
	state.Profiler, state.Run = run.Manifest.Profiler, s.store.URL(run.Name)
	state.Spool = ctl.Spool{Path: s.run.spool.Path(), Files: len(run.Pending), LimitBytes: s.run.limit}
	for _, entry := range run.Pending {
		state.Spool.Bytes += entry.Bytes
	}
	state.LastUpload, state.LastError = s.shipper.receipts.last(), s.run.lastError.Load()
	return state
}
