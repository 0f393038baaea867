package stores_test

import (
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"profwrap/uploaders"
)

// issuer is what a mock token service and the front of the store both know.
type issuer struct {
	// tokenFile holds the pod's service account token.
	tokenFile string
	// firstLifetime is that of the first access token. Later ones last an hour.
	firstLifetime time.Duration
	// revokeAt, if set, picks the request just before which the tokens so far are revoked.
	revokeAt func(*http.Request) bool

	mu       sync.Mutex
	issued   []string
	revoked  int
	refusals int
	// distrust makes the store refuse new tokens too.
	distrust bool
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{tokenFile: filepath.Join(t.TempDir(), "token"), firstLifetime: time.Hour}
	i.rotate(t)
	return i
}

func (i *issuer) rotate(t *testing.T) {
	require.NoError(t, os.WriteFile(i.tokenFile, []byte(rand.Text()+"-secret"), 0o600))
}

// trusts accepts only the service account token that is in the file now.
func (i *issuer) trusts(subject string) bool {
	current, err := os.ReadFile(i.tokenFile)
	return err == nil && subject == string(current)
}

func (i *issuer) issue(token string) (lifetime time.Duration) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.issued = append(i.issued, token); len(i.issued) == 1 {
		return i.firstLifetime
	}
	return time.Hour
}

func (i *issuer) issueBearer() (token string, seconds int) {
	token = rand.Text() + "-secret"
	return token, int(i.issue(token).Seconds())
}

func (i *issuer) revoke() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.revoked = len(i.issued)
}

func (i *issuer) counts() (issued, refusals int) {
	i.mu.Lock()
	defer i.mu.Unlock()
	return len(i.issued), i.refusals
}

// admits reads the body of a request that it refuses, so that the refusal is not lost in a reset.
func (i *issuer) admits(r *http.Request, token string) bool {
	i.mu.Lock()
	if i.revokeAt != nil && i.revokeAt(r) {
		i.revoked, i.revokeAt = len(i.issued), nil
	}
	good := !i.distrust && slices.Contains(i.issued[i.revoked:], token)
	if !good {
		i.refusals++
	}
	i.mu.Unlock()
	if !good {
		_, _ = io.Copy(io.Discard, r.Body)
	}
	return good
}

// An identity opens a store that has no keys, only tokens from the issuer.
type identity func(*testing.T, place, *issuer) uploaders.Store

func (id identity) open(t *testing.T, p place, i *issuer) (upload func(name string, content []byte)) {
	store, _ := retrying(id(t, p, i), time.Minute)
	return func(name string, content []byte) {
		t.Helper()
		require.NoError(t, create(t, store, name, content))
		p.requireHolds(t, name, content)
	}
}

func (id identity) cases() cases {
	return cases{
		"a_good_token_is_kept": func(t *testing.T, p place) {
			i := newIssuer(t)
			upload := id.open(t, p, i)
			upload("first", small)
			upload("second", small)
			issued, refusals := i.counts()
			assert.Equal(t, 1, issued)
			assert.Zero(t, refusals)
		},

		"a_token_runs_out_between_uploads": func(t *testing.T, p place) {
			i := newIssuer(t)
			i.firstLifetime = time.Second
			upload := id.open(t, p, i)
			upload("first", small)
			<-time.After(i.firstLifetime) // The event is the expiry itself, and the SDKs' clocks cannot be set.
			i.mu.Lock()
			i.revoked = 1
			i.mu.Unlock()
			upload("second", small)
			_, refusals := i.counts()
			assert.Zero(t, refusals, "a token was sent after its expiry")
		},

		"the_store_refuses_a_token_half_way": func(t *testing.T, p place) {
			i := newIssuer(t)
			i.revokeAt = isShortPart
			id.open(t, p, i)("large", large)
			_, refusals := i.counts()
			assert.NotZero(t, refusals)
		},

		"the_store_refuses_a_token": id.survivesRevocation,
	}
}

func (id identity) survivesRevocation(t *testing.T, p place) {
	i := newIssuer(t)
	upload := id.open(t, p, i)
	upload("first", small)
	i.revoke()
	upload("second", small)
	issued, refusals := i.counts()
	assert.Equal(t, 2, issued)
	assert.Equal(t, 1, refusals)
}

// fileCases are for an identity that trades a projected service account token.
func (id identity) fileCases() cases {
	return cases{
		"the_token_file_is_rotated": func(t *testing.T, p place) {
			i := newIssuer(t)
			upload := id.open(t, p, i)
			upload("first", small)
			i.rotate(t)
			i.revoke()
			upload("second", small)
		},
	}
}

// distrustIsPermanent checks that renewal does not turn a wrong identity into endless retries.
func (id identity) distrustIsPermanent(remedy string) func(*testing.T, place) {
	return func(t *testing.T, p place) {
		i := newIssuer(t)
		i.distrust = true
		store, _ := retrying(id(t, p, i), time.Minute)
		requireExplained(t, create(t, store, "small", small), true, remedy)
	}
}
