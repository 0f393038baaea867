package recorder

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"profwrap/wrapper/internal/spool"
	"profwrap/wrapper/manifest"
)

// finishLeftovers uploads what dead containers left on the same volume, each run under its own name. It begins once
// our own claim has shown that the store works.
func (r *recorder) finishLeftovers(ctx context.Context) {
	select {
	case <-r.shipper.claimed:
	case <-r.shipper.done:
		if !isClosed(r.shipper.claimed) {
			return
		}
	}
	for _, dir := range spool.Others(r.run.spool) {
		left, err := spool.Open(dir, true)
		switch {
		case errors.Is(err, spool.ErrBusy) || errors.Is(err, fs.ErrNotExist):
		case err != nil:
			r.log.Warn(err.Error() + "; it is left as it is")
		case left.Run().Destination != r.settings.Destination.Value.String() || ctx.Err() != nil:
			left.Close() // Our credentials and our readers are not its own.
		case left.Run().Name == "":
			left.Remove() // Its app never started.
		default:
			r.finishLeftover(ctx, left)
		}
	}
}

func (r *recorder) finishLeftover(ctx context.Context, left *spool.Spool) {
	state := left.Run()
	old := r.newRun(left)
	old.log = r.log.With("leftover", state.Name)
	old.log.Info("finishing a run that an earlier container left")
	if state.Manifest.EndReason == "" {
		lastSign := left.LastChange()
		old.problem(slog.LevelDebug, errors.New("the container was killed"), "a later one has uploaded what it left")
		old.salvage(ctx, r.settings, r.appEnv)
		left.Update(func(run *spool.Run) { run.Manifest.Ended, run.Manifest.EndReason = lastSign.UTC(), manifest.EndUnknown })
	}
	for _, entry := range state.Pending {
		if info, err := os.Stat(entry.Source); entry.InPlace && err == nil && info.ModTime().After(state.Manifest.Ended.Add(time.Second)) {
			left.Finish(entry.Lost("a later container has written to it"))
		}
	}
	shipper := newShipper(old, r.store)
	shipper.start(ctx)
	shipper.finish()
}
