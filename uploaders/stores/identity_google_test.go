package stores_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"profwrap/internal/testservers"
	"profwrap/uploaders"
)

func TestIdentityOnGKE(t *testing.T) {
	server := testservers.FakeGCS(t)
	t.Run("WorkloadIdentity", func(t *testing.T) { identity(gkeWorkloadIdentity).cases().run(t, server) })
	// GKE's metadata server needs no token file. Federation from any other cluster does.
	t.Run("Federation", func(t *testing.T) { identity(googleFederation).fileCases().run(t, server) })
}

const googleScope = "https://www.googleapis.com/auth/cloud-platform"

func gkeWorkloadIdentity(t *testing.T, p place, i *issuer) uploaders.Store {
	metadata := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Google", r.Header.Get("Metadata-Flavor"))
		if r.URL.Path != "/computeMetadata/v1/instance/service-accounts/default/token" {
			http.NotFound(w, r)
			return
		}
		assert.Equal(t, googleScope, r.FormValue("scopes"))
		grantBearer(w, i)
	}))
	return openGoogle(t, p, i, "GCE_METADATA_HOST="+strings.TrimPrefix(metadata, "http://"))
}

func googleFederation(t *testing.T, p place, i *issuer) uploaders.Store {
	const audience = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/pool/providers/cluster"
	sts := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "urn:ietf:params:oauth:grant-type:token-exchange", r.PostFormValue("grant_type"))
		assert.Equal(t, audience, r.PostFormValue("audience"))
		assert.Equal(t, googleScope, r.PostFormValue("scope"))
		if !i.trusts(r.PostFormValue("subject_token")) {
			http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
			return
		}
		grantBearer(w, i)
	}))
	file := filepath.Join(t.TempDir(), "credentials.json")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, `{"type": "external_account", "audience": %q, "token_url": %q,
		"subject_token_type": "urn:ietf:params:oauth:token-type:jwt", "credential_source": {"file": %q}}`, audience, sts, i.tokenFile), 0o600))
	return openGoogle(t, p, i, "GOOGLE_APPLICATION_CREDENTIALS="+file)
}

func grantBearer(w http.ResponseWriter, i *issuer) {
	token, seconds := i.issueBearer()
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"access_token": %q, "expires_in": %d, "token_type": "Bearer"}`, token, seconds)
}

func bearerOf(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func openGoogle(t *testing.T, p place, i *issuer, source string) uploaders.Store {
	var guard fault = func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if i.admits(r, bearerOf(r)) {
			store.ServeHTTP(w, r)
		} else {
			http.Error(w, `{"error": {"code": 401, "message": "Invalid Credentials", "errors": [{"reason": "authError"}]}}`, http.StatusUnauthorized)
		}
	}
	if i.revokeAt != nil {
		guard = inParts(guard)
	}
	return open(t, p.destination(), append(googleStandIn(t, p, guard), source))
}
