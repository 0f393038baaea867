// Package watch follows the bytes of an upload, to report its progress and to abandon what has stalled.
// It travels in the context, because the bytes move deep inside the SDKs.
package watch

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	looksPerTimeout = 8
	// A slow store looks like a stalled one, so each stall doubles the timeout, up to this factor.
	maxPatience = 8
	// A store that assembles an object gets one more timeout for each so many bytes.
	assembledPerTimeout = 256 << 20
)

// Stall is the cause with which a dog cancels its context.
type Stall struct{ After time.Duration }

func (s *Stall) Error() string {
	return fmt.Sprintf("no data moved and no answer came for %v", s.After.Round(time.Millisecond))
}

// Upload is one object's way to the store, over all attempts.
type Upload struct {
	base       time.Duration
	onProgress func()

	mu          sync.Mutex // Guards the dogs too.
	timeout     time.Duration
	furthest    int64
	startedOver bool
}

// NewUpload calls onProgress whenever an attempt gets further than any before it.
func NewUpload(timeout time.Duration, onProgress func()) *Upload {
	return &Upload{base: timeout, timeout: timeout, onProgress: onProgress}
}

// Dog watches an attempt, or one transfer within it. A nil Dog does nothing.
type Dog struct {
	upload  *Upload
	attempt *Dog // Nil for the attempt's own dog.
	cancel  context.CancelCauseFunc
	timeout time.Duration
	grace   time.Duration

	quietSince time.Time
	holds      int
	sent       int64 // Handed over to the kernel.
	arrived    int64 // Known to have left. For an attempt, the sum over its transfers that have not failed.
	backlog    func() int64
	stall      error
	stopped    bool
}

type (
	attemptKey    struct{}
	assemblingKey struct{}
)

// Attempt watches one attempt, whenever none of its transfers is under way.
func (u *Upload) Attempt(ctx context.Context) (context.Context, *Dog) {
	ctx, dog := u.newDog(ctx, nil, 0)
	return context.WithValue(ctx, attemptKey{}, dog), dog
}

// Transfer watches one request or file copy on its own, so that it can fail alone. The dog is nil outside an attempt.
func Transfer(ctx context.Context) (context.Context, *Dog) {
	attempt := attemptOf(ctx)
	if attempt == nil {
		return ctx, nil
	}
	attempt.update(func() { attempt.holds++ })
	assembled, _ := ctx.Value(assemblingKey{}).(int64)
	return attempt.upload.newDog(ctx, attempt, assembled)
}

// Assembling gives the transfers under ctx the time that a store needs to put size bytes together.
func Assembling(ctx context.Context, size int64) context.Context {
	return context.WithValue(ctx, assemblingKey{}, size)
}

// Excuse announces a deliberate pause in the attempt.
func Excuse(ctx context.Context, pause time.Duration) {
	dog := attemptOf(ctx)
	dog.update(func() { dog.quietUntil(time.Now().Add(pause)) })
}

// Hold announces a deliberate pause in the attempt that lasts until release is called.
func Hold(ctx context.Context) (release func()) {
	dog := attemptOf(ctx)
	dog.update(func() { dog.holds++ })
	return func() { dog.update(func() { dog.holds-- }) }
}

// StartOver makes the bytes that are sent from now on count as progress, though they were sent before. It works once
// for an upload, or a store that never accepts anything would keep the container alive.
func StartOver(ctx context.Context) {
	dog := attemptOf(ctx)
	dog.update(func() {
		if u := dog.upload; !u.startedOver {
			u.furthest, u.startedOver = 0, true
		}
	})
}

// HasStartedOver says whether StartOver was called, in any attempt.
func HasStartedOver(ctx context.Context) (has bool) {
	dog := attemptOf(ctx)
	dog.update(func() { has = dog.upload.startedOver })
	return has
}

func attemptOf(ctx context.Context) *Dog {
	dog, _ := ctx.Value(attemptKey{}).(*Dog)
	return dog
}

func (u *Upload) newDog(ctx context.Context, attempt *Dog, assembled int64) (context.Context, *Dog) {
	ctx, cancel := context.WithCancelCause(ctx)
	u.mu.Lock()
	defer u.mu.Unlock()
	dog := &Dog{upload: u, attempt: attempt, cancel: cancel, timeout: u.timeout, quietSince: time.Now()}
	dog.grace = time.Duration(float64(u.timeout) * float64(assembled) / assembledPerTimeout)
	go dog.run(ctx)
	return ctx, dog
}

func (d *Dog) run(ctx context.Context) {
	ticker := time.NewTicker(max(d.upload.base/looksPerTimeout, time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			d.look()
		}
	}
}

func (d *Dog) look() {
	d.measure()
	u := d.upload
	u.mu.Lock()
	defer u.mu.Unlock()
	if limit := d.timeout + d.grace; !d.stopped && d.holds == 0 && time.Since(d.quietSince) > limit {
		u.timeout = max(u.timeout, min(2*d.timeout, maxPatience*u.base))
		d.stall = &Stall{limit}
		d.cancel(d.stall)
	}
}

// measure credits the attempt with what has left since the last look.
func (d *Dog) measure() {
	u := d.upload
	u.mu.Lock()
	further := false
	if d.attempt != nil && !d.stopped {
		arrived := d.sent
		if d.backlog != nil {
			arrived -= d.backlog()
		}
		if arrived > d.arrived {
			d.attempt.arrived += arrived - d.arrived
			d.arrived = arrived
			d.quietUntil(time.Now())
			further = d.attempt.arrived > u.furthest
			u.furthest = max(u.furthest, d.attempt.arrived)
		}
	}
	u.mu.Unlock()
	if further {
		u.onProgress()
	}
}

func (d *Dog) quietUntil(moment time.Time) {
	if moment.After(d.quietSince) {
		d.quietSince = moment
	}
}

// update makes a change under the lock. Any change is a sign of life.
func (d *Dog) update(change func()) {
	if d == nil {
		return
	}
	d.upload.mu.Lock()
	defer d.upload.mu.Unlock()
	change()
	d.quietUntil(time.Now())
}

// Feed records a sign of life that is not progress.
func (d *Dog) Feed() { d.update(func() {}) }

// Sent records that a transfer has handed over n more bytes.
func (d *Dog) Sent(n int) { d.update(func() { d.sent += int64(n) }) }

// SetBacklog tells the dog how to learn how many of the bytes sent are still waiting on this machine. On a slow link
// a socket's buffer can take longer than the timeout to drain.
func (d *Dog) SetBacklog(backlog func() int64) { d.update(func() { d.backlog = backlog }) }

// Accepted records that the store has taken all that the transfer sent.
func (d *Dog) Accepted() {
	if d != nil {
		d.SetBacklog(nil)
		d.measure()
		d.update(func() { d.sent, d.arrived = 0, 0 })
	}
}

// Stalled returns a *Stall if the dog has cancelled its context.
func (d *Dog) Stalled() error {
	if d == nil {
		return nil
	}
	d.upload.mu.Lock()
	defer d.upload.mu.Unlock()
	return d.stall
}

// Stop ends the watch and its context. Bytes that were not accepted no longer count.
func (d *Dog) Stop() {
	d.update(func() {
		if d.attempt != nil && !d.stopped {
			d.attempt.arrived -= d.arrived
			d.attempt.holds--
			d.attempt.quietUntil(time.Now())
		}
		d.stopped = true
		d.cancel(nil)
	})
}
