package web

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"profwrap/uploaders"
)

// NewTokenClient is for an SDK's requests to a token service. The SDKs report many of their failures as plain text,
// which does not tell a service that is down from one that says no, so the client notes it for LastTokenFailure.
func NewTokenClient(service string, transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: noting{service, transport}, Timeout: 30 * time.Second}
}

// LastTokenFailure returns a context for getting a token, and a function that gives the last failure under it, or nil.
func LastTokenFailure(ctx context.Context) (context.Context, func() *uploaders.Error) {
	var last atomic.Pointer[uploaders.Error]
	return context.WithValue(ctx, lastFailureKey{}, &last), last.Load
}

type lastFailureKey struct{}

type noting struct {
	service string
	next    http.RoundTripper
}

func (n noting) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := n.next.RoundTrip(request)
	last, wanted := request.Context().Value(lastFailureKey{}).(*atomic.Pointer[uploaders.Error])
	switch {
	case !wanted:
	case err != nil:
		last.Store(Explain(n.service+" at "+request.URL.Host, err))
	case response.StatusCode >= http.StatusBadRequest:
		failure := Refusal(n.service, response.StatusCode, "", nil)
		// Azure's metadata server, which wants this header, answers so while it is being updated.
		if request.Header.Get("Metadata") != "" && (response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusGone) {
			failure.Permanent = false
		}
		last.Store(failure)
	}
	return response, err
}
