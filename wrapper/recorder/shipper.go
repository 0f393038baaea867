package recorder

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"profwrap/uploaders"
	"profwrap/wrapper/internal/spool"
	"profwrap/wrapper/manifest"
)

const (
	// outageRetries is how many failures in a row are worth a line in the log.
	outageRetries = 4
	// lastManifestLimit fits within the time that the init leaves us after giving up.
	lastManifestLimit = time.Second
)

// shipper moves one run into the store: the claim, then each file, then the manifest.
type shipper struct {
	run   *run
	store uploaders.Store

	claimed, ending, done chan struct{}
	// summary says where the run is, once it is done.
	summary string
	retries atomic.Int32
	// reported keeps one fault of the store to one error, until something succeeds.
	reported    atomic.Bool
	lastFailure atomic.Pointer[error]
	receipts    receipts
}

func newShipper(r *run, store uploaders.Store) *shipper {
	s := &shipper{run: r, claimed: make(chan struct{}), ending: make(chan struct{}), done: make(chan struct{})}
	s.store = uploaders.WithRetry(store, uploaders.RetryOptions{
		OnProgress: r.progress,
		OnRetry: func(name string, err error) {
			r.log.Debug("retrying an upload", "object", name, "cause", err)
			if s.retries.Add(1) >= outageRetries {
				s.report(err, "files wait in the spool while we keep trying")
			}
		},
	})
	return s
}

func (s *shipper) report(err error, consequence string) {
	s.lastFailure.Store(&err)
	if !s.reported.Swap(true) {
		s.run.problem(slog.LevelError, StoreProblem(s.run.spool.Run().Destination, err), consequence)
	}
}

func (s *shipper) create(ctx context.Context, name string, body uploaders.Body) error {
	err := s.store.Create(ctx, name, body)
	if err == nil || errors.Is(err, uploaders.ErrExists) {
		s.retries.Store(0)
		if s.reported.Swap(false) {
			s.run.log.Info("the store takes uploads again")
		}
	}
	return err
}

// start uploads files in the background as they are added. After a refusal it tries again with the next file, since
// a policy may still be on its way.
func (s *shipper) start(ctx context.Context) {
	go func() {
		defer close(s.done)
		for {
			isLastPass := isClosed(s.ending)
			err := s.shipPending(ctx, isLastPass)
			if isLastPass {
				s.close(ctx, err)
				return
			}
			if err != nil && ctx.Err() == nil {
				s.report(err, "nothing is uploaded until that is mended")
			}
			select {
			case <-s.run.added:
			case <-s.ending:
			}
		}
	}()
}

// finish returns when the manifest is written, or the attempt is given up.
func (s *shipper) finish() {
	close(s.ending)
	<-s.done
}

// claimOrRefuse leaves the reporting to its caller.
func (s *shipper) claimOrRefuse(ctx context.Context) error {
	s.reported.Store(true)
	defer s.reported.Store(false)
	if err := s.claimName(ctx, s.store.Create); err != nil {
		return StoreProblem(s.run.spool.Run().Destination, err)
	}
	return nil
}

// claimName cannot tell, after a lost answer, whose claim it has met. A name with the run's id is ours either way.
func (s *shipper) claimName(ctx context.Context, create func(context.Context, string, uploaders.Body) error) error {
	run := s.run.spool.Run()
	if run.Claimed {
		return nil
	}
	name := run.Name
	err := create(ctx, name+manifest.StartSuffix, jsonBody(run.Manifest.Start))
	if errors.Is(err, uploaders.ErrExists) {
		name += "-" + run.Manifest.RunID
		s.run.log.Info("the name is taken, so the run's id is added", "name", name)
		err = create(ctx, name+manifest.StartSuffix, jsonBody(run.Manifest.Start))
	}
	if err != nil && !errors.Is(err, uploaders.ErrExists) {
		return err
	}
	s.run.spool.Update(func(run *spool.Run) { run.Name, run.Claimed = name, true })
	return nil
}

// shipPending stops at the first refusal, except on the last pass, when one file must not hold back the others.
func (s *shipper) shipPending(ctx context.Context, isLastPass bool) (failure error) {
	if err := s.claimName(ctx, s.create); err != nil {
		return err
	}
	if !isClosed(s.claimed) {
		close(s.claimed)
	}
	failed := map[int]bool{}
	for ctx.Err() == nil && (failure == nil || isLastPass) {
		entry, found := s.run.spool.Begin(failed)
		if !found {
			return failure
		}
		if err := s.ship(ctx, entry); err != nil {
			failed[entry.ID], failure = true, err
		}
	}
	if failure == nil {
		return context.Cause(ctx)
	}
	return failure
}

func (s *shipper) ship(ctx context.Context, entry spool.Entry) error {
	run := s.run.spool.Run()
	file, size, err := spool.OpenSized(s.run.spool.PathOf(entry))
	if err == nil {
		defer file.Close()
		entry.Bytes = size
		entry.CRC32C, err = checksum(io.NewSectionReader(progressReader{file, s.run.progress}, 0, size))
	}
	if err != nil {
		s.run.log.Error(fmt.Sprintf("%s is lost: %s", path.Base(run.Name)+entry.Name, err))
		s.run.spool.Finish(entry.Lost(err.Error()))
		return nil
	}
	body := io.NewSectionReader(file, 0, size)
	err = s.create(ctx, run.Name+entry.Name, body)
	if errors.Is(err, uploaders.ErrExists) && !entry.Begun && !errors.Is(err, uploaders.ErrAnswerLost) {
		// Something that made no claim, such as the profiler run by hand, has put a file under our name.
		extension := path.Ext(entry.Name)
		entry.Name = strings.TrimSuffix(entry.Name, extension) + "-" + run.Manifest.RunID + extension
		s.run.spool.Update(func(run *spool.Run) { run.Rename(entry) })
		err = s.create(ctx, run.Name+entry.Name, body)
	}
	if err != nil && !errors.Is(err, uploaders.ErrExists) {
		return err
	}
	url := s.store.URL(run.Name + entry.Name)
	s.receipts.add(entry.ID, url)
	s.run.spool.Finish(entry)
	s.logUpload(entry, url)
	return nil
}

func checksum(content io.Reader) (string, error) {
	hash := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, err := io.CopyBuffer(hash, content, make([]byte, 256<<10))
	return fmt.Sprintf("%08x", hash.Sum32()), err
}

func (s *shipper) logUpload(entry spool.Entry, url string) {
	switch {
	case entry.State == manifest.Partial:
		s.run.log.Warn(fmt.Sprintf("uploaded %s as partial: %s", url, entry.Note), "bytes", entry.Bytes)
	case entry.Note != "":
		s.run.log.Info(fmt.Sprintf("uploaded %s, but %s", url, entry.Note), "bytes", entry.Bytes)
	default:
		s.run.log.Info("uploaded "+url, "bytes", entry.Bytes)
	}
}

// close writes the manifest, which names as lost whatever failure kept back. The spool then stays, so that on a
// volume nothing is gone for good.
func (s *shipper) close(ctx context.Context, failure error) {
	if failure != nil && ctx.Err() != nil {
		if cause := context.Cause(ctx); !strings.Contains(failure.Error(), cause.Error()) {
			failure = fmt.Errorf("gave up because %w: %w", cause, failure)
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), lastManifestLimit)
		defer cancel()
	}
	if failure != nil {
		s.report(failure, "the profile is not whole in the store")
	}
	run := s.run.spool.Run()
	if run.Claimed && !run.Closed {
		err := s.store.Create(ctx, run.Name+manifest.ManifestSuffix, jsonBody(s.manifest(failure)))
		if run.Closed = err == nil || errors.Is(err, uploaders.ErrExists); run.Closed {
			s.run.spool.Update(func(run *spool.Run) { run.Closed = true })
			s.run.log.Info("wrote " + s.store.URL(run.Name+manifest.ManifestSuffix))
		} else {
			s.report(err, "the run has no manifest")
		}
	}
	s.summary = s.summarise()
	if len(run.Pending) == 0 && (run.Closed || !run.Claimed) {
		s.run.spool.Remove()
		return
	}
	s.run.log.Warn(fmt.Sprintf("not uploaded, and left in %s: %s", s.run.spool.Path(), s.describePending()))
	s.run.spool.Close()
}

func (s *shipper) manifest(failure error) manifest.Manifest {
	run := s.run.spool.Run()
	entries := s.run.spool.Done()
	for _, entry := range run.Pending {
		entries = append(entries, entry.Lost(fmt.Sprint(failure)))
	}
	m := run.Manifest
	m.Files = []manifest.File{}
	for _, entry := range entries {
		entry.Name = path.Base(run.Name) + entry.Name
		m.Files = append(m.Files, entry.File)
	}
	return m
}

func (s *shipper) summarise() string {
	run := s.run.spool.Run()
	var lines []string
	if run.Closed {
		uploaded := len(slices.DeleteFunc(s.run.spool.Done(), func(entry spool.Entry) bool { return entry.State == manifest.Lost }))
		noun := "files"
		if uploaded == 1 {
			noun = "file"
		}
		lines = append(lines, fmt.Sprintf("%d %s uploaded; see %s", uploaded, noun, s.store.URL(run.Name+manifest.ManifestSuffix)))
	}
	if !run.Closed || len(run.Pending) > 0 {
		lines = append(lines, "not uploaded: "+s.describePending())
	}
	return strings.Join(append(lines, run.Manifest.Problems...), "\n")
}

func (s *shipper) describePending() string {
	const maxNamed = 10
	run := s.run.spool.Run()
	var names []string
	if run.Manifest.EndReason == "" {
		names = append(names, "the profiler")
	}
	for _, entry := range run.Pending {
		names = append(names, path.Base(run.Name)+entry.Name)
	}
	if more := len(names) - maxNamed; more > 0 {
		names = append(slices.Clip(names[:maxNamed]), fmt.Sprintf("%d more files", more))
	}
	if !run.Closed {
		names = append(names, "the manifest")
	}
	return strings.Join(names, ", ")
}

func jsonBody[T manifest.Start | manifest.Manifest](object T) uploaders.Body {
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(object) // These types have no value that fails to encode.
	return bytes.NewReader(content.Bytes())
}
