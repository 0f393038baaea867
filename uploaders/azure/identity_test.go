package azure

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"profwrap/internal/testservers"
	"profwrap/uploaders"
)

// No setting moves a virtual machine's metadata server, so this test supplies a transport that can dial only its mocks.
func TestIdentityOfAVirtualMachine(t *testing.T) {
	client := rand.Text() // The SDK caches tokens for the process, by identity.
	for _, entry := range append(testservers.IsolatedEnv(), "AZURE_TOKEN_CREDENTIALS=prod", "AZURE_CLIENT_ID="+client,
		"AZURE_FEDERATED_TOKEN_FILE=", "IDENTITY_ENDPOINT=", "MSI_ENDPOINT=") {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}

	var issued, accepted, stored atomic.Int64
	var updating atomic.Bool
	metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/metadata/identity/oauth2/token", r.URL.Path)
		switch {
		case r.Header.Get("Metadata") != "true": // The chain's probe.
			w.WriteHeader(http.StatusBadRequest)
		case updating.Swap(false):
			w.WriteHeader(http.StatusGone)
		default:
			assert.Equal(t, client, r.FormValue("client_id"))
			assert.Equal(t, "https://storage.azure.com", r.FormValue("resource"))
			fmt.Fprintf(w, `{"access_token": "%d", "expires_in": "86400", "token_type": "Bearer"}`, issued.Add(1))
		}
	}))
	defer metadata.Close()
	blobs := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.Header.Get("Authorization") != fmt.Sprint("Bearer ", accepted.Load()) {
			w.Header().Set("WWW-Authenticate", "Bearer resource_id=https://storage.azure.com")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		stored.Add(1)
		w.WriteHeader(http.StatusCreated)
	}))
	defer blobs.Close()
	transport := blobs.Client().Transport.(*http.Transport).Clone()
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != blobs.Listener.Addr().String() {
			address = metadata.Listener.Addr().String()
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}

	destination, err := uploaders.ParseDestination(blobs.URL + "/" + testservers.AzuriteAccount + "/profiles")
	require.NoError(t, err)
	container, credential, err := connect(destination, transport)
	require.NoError(t, err)
	retrying := uploaders.WithRetry(&store{destination, container, credential}, uploaders.RetryOptions{})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()

	// Each round revokes the token before, and finds the metadata server being updated.
	for round := int64(1); round <= 2; round++ {
		accepted.Store(round)
		updating.Store(true)
		require.NoError(t, retrying.Create(ctx, fmt.Sprint(round), strings.NewReader("profile")))
		assert.Equal(t, round, stored.Load())
		assert.Equal(t, round, issued.Load())
	}
}
