package recorder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"profwrap/uploaders"
	"profwrap/wrapper/config"
	"profwrap/wrapper/control"
	"profwrap/wrapper/internal/ctl"
	"profwrap/wrapper/internal/problem"
)

const (
	readLimit   = 30 * time.Second
	answerLimit = time.Minute
	// startUpLimit is how long a request that was there before the app waits for its runtime.
	startUpLimit = time.Minute
	startUpRetry = 250 * time.Millisecond
)

// remote takes the requests of `profview set` from the store.
type remote struct {
	*session
	inbox control.Inbox
	// complaints has the last one for each folder, so that none is repeated.
	complaints map[string]string
}

// found is a request, and the folder where its answer belongs.
type found struct {
	control.Request
	folder string
}

// poll reads once a period until the app exits. Under Spark it takes two folders in turn.
func (s *session) poll(ctx context.Context) {
	r := &remote{session: s, inbox: control.Inbox{Run: s.run.spool.Run().Manifest.Start}, complaints: map[string]string{}}
	folders := []string{""}
	if spark := r.inbox.Run.Spark; spark != nil {
		folders = append(folders, config.NameValue(spark.ApplicationID)+"/")
	}
	alive, cancel := s.untilAppExit(ctx)
	defer cancel()
	period := s.settings.ControlPoll.Value
	for turn, due := 0, folders; ; turn++ {
		var requests []found
		for _, folder := range due {
			requests = append(requests, r.read(alive, folder)...)
		}
		slices.SortStableFunc(requests, func(a, b found) int { return a.Issued.Compare(b.Issued) })
		for _, request := range requests {
			if r.inbox.Take(&request.Request, time.Now()) {
				r.act(ctx, request)
			}
		}
		due = folders[turn%len(folders):][:1]
		select {
		case <-alive.Done():
			return
		case <-time.After(period*4/5 + rand.N(period*2/5)):
		}
	}
}

func (r *remote) read(alive context.Context, folder string) (requests []found) {
	ctx, cancel := context.WithTimeout(alive, readLimit)
	defer cancel()
	var read []control.Request
	body, err := r.store.Open(ctx, folder+control.ObjectName)
	if err == nil {
		read, err = control.Read(body, time.Now())
		body.Close()
	}
	if alive.Err() == nil {
		r.complain(folder, err)
	}
	r.inbox.Notice(read)
	for _, request := range read {
		requests = append(requests, found{request, folder})
	}
	return requests
}

func (r *remote) complain(folder string, err error) {
	url, level, text := r.store.URL(folder+control.ObjectName), slog.LevelWarn, ""
	switch {
	case err == nil || errors.Is(err, uploaders.ErrNotFound):
	case errors.Is(err, control.ErrMalformed) || errors.Is(err, control.ErrNewerFormat):
		text = problem.Explain(problem.New(fmt.Errorf("%s: %w", url, err), "replace it with `profview set` of this release"), "it is ignored")
	case !uploaders.IsPermanent(err):
		r.log.Debug("cannot look for requests", "cause", err) // The uploads report an outage.
		return
	case r.settings.Destination.Value.Kind == uploaders.S3:
		level = slog.LevelInfo
		text = fmt.Sprintf("cannot read %s: %s. S3 also says so while there is no request. If one is not picked up: %s", url, err, uploaders.Remedy(err))
	default:
		text = problem.Explain(problem.New(fmt.Errorf("cannot read %s: %w", url, err), uploaders.Remedy(err)), "`profview set` does not reach this container")
	}
	if text != "" && text != r.complaints[folder] {
		r.log.Log(context.Background(), level, text)
	}
	r.complaints[folder] = text
}

// act leaves the uploads to the background, where a large dump does not hold up the next request.
func (r *remote) act(ctx context.Context, request found) {
	var outcomes []outcome
	submit := func(order ctl.Order) {
		result := r.submit(order, "request "+request.ID)
		for result.early && time.Since(r.init.setup.Started) < startUpLimit && time.Now().Before(request.Expires) {
			time.Sleep(startUpRetry)
			result = r.submit(order, "request "+request.ID)
		}
		outcomes = append(outcomes, result)
	}
	if request.Snapshot {
		submit(ctl.Order{Verb: ctl.Snapshot})
	}
	// Never longer than it was meant to last, whatever the clocks say.
	if left := min(time.Until(request.Expires), request.Expires.Sub(request.Issued)); request.Level != "" && left > 0 {
		submit(ctl.Order{Verb: ctl.SetLevel, Level: config.Level(request.Level), For: left})
	}
	if request.Dump && r.settings.DumpOn.Value[config.DumpOnRemote] {
		submit(ctl.Order{Verb: ctl.Dump})
	} else if request.Dump {
		refusal := problem.New(errors.New("a dump was refused: it holds the app's secrets, and this container does not allow remote ones"),
			"add remote to its PROFWRAP_DUMP_ON, or use `profwrap ctl dump`")
		r.run.problem(slog.LevelWarn, refusal, "")
		outcomes = append(outcomes, outcome{err: refusal})
	}
	go r.answer(ctx, request, r.state().Level, outcomes)
}

func (r *remote) answer(ctx context.Context, request found, level config.Level, outcomes []outcome) {
	run := r.inbox.Run
	answer := control.Answer{Format: control.Format, RequestID: request.ID, RunID: run.RunID, Host: run.Host, Spark: run.Spark, Level: string(level)}
	for _, result := range outcomes {
		urls, uploadErr := r.shipper.await(ctx, result.uploads)
		answer.Uploaded = append(answer.Uploaded, urls...)
		for _, err := range []error{result.err, uploadErr} {
			if err != nil {
				answer.Problems = append(answer.Problems, problem.Explain(err, ""))
			}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	err := uploaders.WithRetry(r.store, uploaders.RetryOptions{}).Create(ctx, request.folder+answer.Name(), bytes.NewReader(answer.Encode()))
	if err != nil && !errors.Is(err, uploaders.ErrExists) {
		r.log.Warn(problem.Explain(StoreProblem(r.store.URL(request.folder+answer.Name()), err), "the request has no answer"))
	}
}
