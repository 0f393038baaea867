package recorder

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"profwrap/wrapper/internal/link"
)

// initLink turns the init's messages into things to wait on.
type initLink struct {
	conn  *link.Conn
	setup link.Setup
	// hasPID, started and exited are closed in this order; a later one closes the earlier.
	hasPID, started, exited chan struct{}
	// exit may be read once exited is closed. It is nil if the init died.
	exit                         *link.Exit
	stopSignals, pendingRequests chan struct{}

	pid, lastProgress atomic.Int64
	// wasHeld says that the app went through a gate, rather than being started bare.
	wasHeld atomic.Bool
}

// connect waits for the Setup. The context ends when the init gives up on us.
func connect(conn *link.Conn) (context.Context, *initLink) {
	ctx, giveUp := context.WithCancelCause(context.Background())
	l := &initLink{
		conn: conn, setup: (<-conn.Incoming()).Setup,
		hasPID: make(chan struct{}), started: make(chan struct{}), exited: make(chan struct{}),
		stopSignals: make(chan struct{}, 1), pendingRequests: make(chan struct{}, 1),
	}
	go l.listen(giveUp)
	return ctx, l
}

func (l *initLink) listen(giveUp context.CancelCauseFunc) {
	onPID := sync.OnceFunc(func() { close(l.hasPID) })
	onStart := sync.OnceFunc(func() { onPID(); close(l.started) })
	onExit := sync.OnceFunc(func() { onStart(); close(l.exited) })
	for message := range l.conn.Incoming() {
		switch message.Kind {
		case link.AppWaiting:
			l.wasHeld.Store(true)
			l.pid.Store(int64(message.PID))
			onPID()
		case link.AppStarted:
			l.pid.Store(int64(message.PID))
			onStart()
		case link.AppExited:
			l.exit = &message.Exit
			onExit()
		case link.StopSignal:
			nudge(l.stopSignals)
		case link.ReportPending:
			nudge(l.pendingRequests)
		case link.GiveUp:
			giveUp(errors.New(message.Reason))
		}
	}
	// The init was killed, which we outlive only when it was not PID 1. Nobody else is left to set a deadline.
	onExit()
	time.AfterFunc(link.StallLimit, func() { giveUp(errors.New("the init was killed")) })
}

// nudge wakes whoever waits on a channel of capacity one. Nudges that come before it wakes merge.
func nudge(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

func (l *initLink) appPID() int      { return int(l.pid.Load()) }
func (l *initLink) appStarted() bool { return isClosed(l.started) }
func (l *initLink) appExited() bool  { return isClosed(l.exited) }
func (l *initLink) awaitPID()        { <-l.hasPID }

func (l *initLink) startApp() {
	l.conn.Send(link.Message{Kind: link.StartApp})
	<-l.started
}

// holdSignals with zero also releases those that wait.
func (l *initLink) holdSignals(limit time.Duration) {
	l.conn.Send(link.Message{Kind: link.HoldSignals, Hold: limit})
}

// progress may be called for every block of an upload.
func (l *initLink) progress() {
	const period = 250 * time.Millisecond
	if now := time.Since(l.setup.Started); (now - time.Duration(l.lastProgress.Load())).Abs() > period {
		l.lastProgress.Store(int64(now))
		l.conn.Send(link.Message{Kind: link.Progress})
	}
}
