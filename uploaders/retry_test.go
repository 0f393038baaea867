package uploaders_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"profwrap/uploaders"
	"profwrap/uploaders/internal/watch"
)

// These tests run on synctest's clock, where sleeping takes no time and durations are exact.

type attempt func(context.Context, uploaders.Body) error

// script is a store that runs one attempt per call, and repeats the last.
type script struct {
	attempts []attempt
	calls    int
}

func (s *script) URL(name string) string { return name }

func (s *script) Create(ctx context.Context, _ string, body uploaders.Body) error {
	s.calls++
	return s.attempts[min(s.calls, len(s.attempts))-1](ctx, body)
}

func (s *script) run(ctx context.Context, options uploaders.RetryOptions) error {
	return uploaders.WithRetry(s, options).Create(ctx, "name", bytes.NewReader(make([]byte, 100)))
}

func play(attempts ...attempt) *script { return &script{attempts: attempts} }

func fail(err error) attempt { return func(context.Context, uploaders.Body) error { return err } }

// wait is an attempt that answers after a silence.
func wait(silence time.Duration) attempt {
	return func(ctx context.Context, _ uploaders.Body) error {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(silence):
			return nil
		}
	}
}

// trickle sends a byte every 5 s, and ends with err.
func trickle(size int, err error) attempt {
	return func(ctx context.Context, _ uploaders.Body) error {
		ctx, dog := watch.Transfer(ctx)
		defer dog.Stop()
		for range size {
			dog.Sent(1)
			if err := wait(5*time.Second)(ctx, nil); err != nil {
				return err
			}
		}
		return err
	}
}

var (
	refused = &uploaders.Error{Cause: "refused"}
	lost    = &uploaders.Error{Cause: "lost", Unsure: true}
	denied  = &uploaders.Error{Cause: "denied", Remedy: "ask", Permanent: true}
)

func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func TestRetry(t *testing.T) {
	inBubble(t, "stops at a permanent error", func(t *testing.T) {
		store, retries := play(fail(refused), fail(lost), fail(denied), fail(nil)), 0
		err := store.run(t.Context(), uploaders.RetryOptions{OnRetry: func(string, error) { retries++ }})
		assert.Same(t, denied, err)
		assert.Equal(t, "ask", uploaders.Remedy(err))
		assert.Equal(t, 2, retries)
	})

	inBubble(t, "goes on until the end, with capped pauses, and names the last real failure", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		var pauses []time.Duration
		last := time.Now()
		err := play(func(context.Context, uploaders.Body) error {
			pauses, last = append(pauses, time.Since(last)), time.Now()
			return refused
		}).run(ctx, uploaders.RetryOptions{})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorIs(t, err, refused)
		assert.False(t, uploaders.IsPermanent(err))
		assert.LessOrEqual(t, pauses[1], 151*time.Millisecond)
		assert.InDelta(t, 3, slices.Max(pauses).Seconds(), 0.2)
	})

	inBubble(t, "an attempt cut short does not hide the failure before it", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.EqualError(t, play(fail(refused), wait(time.Hour)).run(ctx, uploaders.RetryOptions{}), "refused (gave up: context deadline exceeded)")
	})

	inBubble(t, "only an unknown outcome makes a taken name doubtful", func(t *testing.T) {
		failedPart := func(ctx context.Context, _ uploaders.Body) error {
			part := play(fail(lost), fail(nil))
			assert.NoError(t, uploaders.RetryPart(ctx, func(ctx context.Context) error { return part.Create(ctx, "", nil) }))
			return refused
		}
		for name, c := range map[string]struct {
			first    attempt
			doubtful bool
		}{
			"refused": {fail(refused), false}, "part lost": {failedPart, false},
			"lost": {fail(lost), true}, "unexplained": {fail(io.EOF), true}, "stalled": {wait(time.Hour), true},
		} {
			err := play(c.first, fail(refused), fail(uploaders.ErrExists)).run(t.Context(), uploaders.RetryOptions{})
			require.ErrorIs(t, err, uploaders.ErrExists, name)
			assert.Equal(t, c.doubtful, errors.Is(err, uploaders.ErrAnswerLost), name)
		}
	})
}

func TestWatchdog(t *testing.T) {
	inBubble(t, "abandons silence, then grows patient with a store that is merely slow", func(t *testing.T) {
		var stalls []string
		require.NoError(t, play(wait(20*time.Second)).run(t.Context(), uploaders.RetryOptions{
			OnRetry: func(_ string, err error) { stalls = append(stalls, err.Error()) },
		}))
		assert.Equal(t, []string{"no data moved and no answer came for 8s", "no data moved and no answer came for 16s"}, stalls)
	})

	inBubble(t, "leaves a slow link alone", func(t *testing.T) {
		store := play(trickle(100, nil))
		require.NoError(t, store.run(t.Context(), uploaders.RetryOptions{}))
		assert.Equal(t, 1, store.calls)
	})

	inBubble(t, "waits while a large object is assembled", func(t *testing.T) {
		for size, wantStall := range map[int64]bool{1 << 20: true, 4 << 30: false} {
			stalled := false
			require.NoError(t, play(func(ctx context.Context, _ uploaders.Body) error {
				return uploaders.RetryCommit(ctx, size, func(ctx context.Context) error {
					ctx, dog := watch.Transfer(ctx)
					defer dog.Stop()
					return wait(time.Minute)(ctx, nil)
				})
			}).run(t.Context(), uploaders.RetryOptions{OnRetry: func(string, error) { stalled = true }}))
			assert.Equal(t, wantStall, stalled)
		}
	})

	inBubble(t, "progress means further than before", func(t *testing.T) {
		readOnly := func(ctx context.Context, body uploaders.Body) error {
			for offset := range body.Size() {
				_, err := body.ReadAt(make([]byte, 1), offset)
				require.NoError(t, errors.Join(err, wait(5*time.Second)(ctx, nil)))
			}
			return refused
		}
		var progress atomic.Int64
		var seen []int64
		require.NoError(t, play(readOnly, trickle(3, lost), trickle(3, lost), trickle(5, lost), fail(nil)).run(t.Context(), uploaders.RetryOptions{
			OnProgress: func() { progress.Add(1) },
			OnRetry:    func(string, error) { seen = append(seen, progress.Load()) },
		}))
		assert.Equal(t, []int64{0, 3, 3, 5, 6}, append(seen, progress.Load()))
	})
}
