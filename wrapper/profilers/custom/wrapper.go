package custom

import (
	"context"
	"errors"
	"os/exec"

	"profwrap/wrapper/config"
	"profwrap/wrapper/internal/procs"
	"profwrap/wrapper/profilers"
	"profwrap/wrapper/profilers/internal/tool"
)

// wrapper runs a command with %c. It is its own recording, since the tool runs exactly once.
type wrapper struct {
	env     profilers.Env
	dir     string
	process *tool.Process
	app     procs.Process
}

func (w *wrapper) Launch(keeper []string) (_ <-chan error, err error) {
	if w.dir, err = tool.MakeRunDir(w.env); err != nil {
		return nil, err
	}
	if w.process, err = launch(w.env, w.dir, 0, keeper, tool.Spec{}); err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() {
		<-w.process.Done()
		ended <- failure(w.env, "ended before it started the app", w.process.Err())
	}()
	return ended, nil
}

func (w *wrapper) Start(_ context.Context, app procs.Process, _ config.Level) (profilers.Recording, error) {
	w.app = app
	return w, nil
}

func (w *wrapper) Cut(context.Context, bool) ([]profilers.File, error) { return nil, nil }

func (w *wrapper) Stop(ctx context.Context) ([]profilers.File, error) {
	status := w.process.Await(ctx)
	// After the app's exit, the tool's status is usually the app's own.
	exit, exited := errors.AsType[*exec.ExitError](status)
	return finish(w.env, w.dir, status, status == nil || (exited && exit.Exited() && !w.app.Alive()))
}

func (w *wrapper) Ended() <-chan struct{} { return w.process.Done() }

func (w *wrapper) Close(context.Context) {}
