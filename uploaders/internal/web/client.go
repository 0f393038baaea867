// Package web is the HTTP client that the cloud back ends share, and the meaning of its failures.
package web

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"golang.org/x/crypto/x509roots/fallback/bundle"
	"golang.org/x/net/http/httpproxy"

	"profwrap/uploaders"
)

// NewTransport follows the environment's proxy and certificate settings.
func NewTransport() (*http.Transport, error) {
	installBuiltInRoots()
	roots, err := rootsFromEnvironment()
	if err != nil {
		return nil, err
	}
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	// HTTP/1 only: each part gets its own connection, and abandoning a stalled request closes the dead one.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Transport{
		Protocols:              &protocols,
		Proxy:                  func(request *http.Request) (*url.URL, error) { return proxy(request.URL) },
		OnProxyConnectResponse: checkTunnel,
		DialContext:            (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSClientConfig:        &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout:    30 * time.Second,
		ExpectContinueTimeout:  time.Second,
		MaxIdleConnsPerHost:    16,
		// S3 closes idle connections at about 20 s, and one closed under a request looks like a lost answer.
		IdleConnTimeout: 15 * time.Second,
	}, nil
}

// NewClient is for requests to a store: they are watched for progress and stalls, and never redirected.
func NewClient(transport *http.Transport) *http.Client {
	return &http.Client{
		Transport:     watched{transport},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// installBuiltInRoots serves images with no CA certificates, and the SDKs' own token clients too. It does what
// importing x509roots/fallback would, but not in init, where every start of PID 1 would pay for parsing them.
// Go allows one call, so no program may import both.
var installBuiltInRoots = sync.OnceFunc(func() {
	pool := x509.NewCertPool()
	for root := range bundle.Roots() {
		if certificate, err := x509.ParseCertificate(root.Certificate); err == nil {
			pool.AddCertWithConstraint(certificate, root.Constraint)
		}
	}
	x509.SetFallbackRoots(pool)
})

// rootsFromEnvironment reads SSL_CERT_FILE, which Go ignores on macOS and Windows, and silently if it is unreadable.
func rootsFromEnvironment() (*x509.CertPool, error) {
	path := os.Getenv("SSL_CERT_FILE")
	if path == "" {
		return nil, nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	if certificates, err := os.ReadFile(path); err != nil || !pool.AppendCertsFromPEM(certificates) {
		return nil, &uploaders.Error{
			Cause:     "no certificate can be read from SSL_CERT_FILE, " + path,
			Remedy:    "point it at a readable PEM file, or unset it",
			Permanent: true,
			Err:       err,
		}
	}
	return pool, nil
}

func checkTunnel(_ context.Context, proxy *url.URL, request *http.Request, response *http.Response) error {
	if response.StatusCode == http.StatusOK {
		return nil
	}
	return &uploaders.Error{
		Cause:     fmt.Sprintf("the proxy %s refused a tunnel to %s (HTTP %d)", proxy.Host, request.Host, response.StatusCode),
		Remedy:    "check HTTPS_PROXY and its credentials, or list the store in NO_PROXY",
		Permanent: !Passing(response.StatusCode),
	}
}
