package custom

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"

	"profwrap/wrapper/config"
	"profwrap/wrapper/internal/procs"
	"profwrap/wrapper/profilers"
	"profwrap/wrapper/profilers/internal/tool"
)

// beside runs a command without %c. It cuts by stopping the tool and running it again.
type beside struct{ env profilers.Env }

type besideRecording struct {
	run
	target procs.Process
	// emptied is the last run's folder, whose files the recorder has moved away by the next call.
	emptied string
}

func (b beside) Start(_ context.Context, target procs.Process, _ config.Level) (profilers.Recording, error) {
	r := &besideRecording{run: run{env: b.env}, target: target}
	return r, r.startTool()
}

func (r *besideRecording) startTool() error {
	return r.start(r.target.PID, nil, tool.Spec{OrphanSignal: r.env.Settings.StopSignal.Value})
}

func (r *besideRecording) Cut(ctx context.Context, _ bool) ([]profilers.File, error) {
	if !r.process.Running() || !r.target.Alive() {
		return nil, profilers.ErrEnded
	}
	files, err := r.Stop(ctx)
	if startErr := r.startTool(); startErr != nil {
		return files, errors.Join(err, startErr, profilers.ErrEnded)
	}
	return files, err
}

func (r *besideRecording) Stop(ctx context.Context) ([]profilers.File, error) {
	if r.process == nil {
		return nil, nil
	}
	os.RemoveAll(r.emptied)
	r.emptied = r.dir
	stopSignal, endedEarly := r.env.Settings.StopSignal.Value, !r.process.Running() && r.target.Alive()
	r.process.Signal(stopSignal)
	status := r.process.Await(ctx)
	// Many tools answer the stop signal, or their target's exit, with a status other than 0.
	if exit, exited := errors.AsType[*exec.ExitError](status); status == nil || (exited && !endedEarly && endedOrderly(exit, stopSignal)) {
		return r.finish(status, nil)
	}
	return r.finish(status, r.failure("failed", status))
}

func endedOrderly(exit *exec.ExitError, stopSignal syscall.Signal) bool {
	return exit.Exited() || exit.Sys().(syscall.WaitStatus).Signal() == stopSignal
}
