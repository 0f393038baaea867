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

// beside runs a command without %c.
type beside struct{ env profilers.Env }

func (b beside) Start(ctx context.Context, target procs.Process, _ config.Level) (profilers.Recording, error) {
	stopSignal := b.env.Settings.StopSignal.Value
	return tool.Beside{
		Env: b.env, Target: target, StopSignal: stopSignal,
		Launch: func(_ context.Context, dir string) (*tool.Process, error) {
			return launch(b.env, dir, target.PID, nil, tool.Spec{OrphanSignal: stopSignal})
		},
		Collect: func(run tool.EndedRun) ([]profilers.File, error) {
			// Many tools answer the stop signal, or their target's exit, with a status other than 0.
			exit, hasStatus := errors.AsType[*exec.ExitError](run.Status)
			obeyed := !run.Unasked && hasStatus && (exit.Exited() || run.DiedOf(stopSignal))
			return finish(b.env, run.Dir, run.Status, run.Status == nil || obeyed)
		},
	}.Start(ctx)
}
