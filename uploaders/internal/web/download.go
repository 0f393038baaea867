package web

import (
	"errors"
	"io"

	"profwrap/uploaders"
)

// Download explains the failures of an object's body, which an SDK may describe with a signed URL.
func Download(service string, body io.ReadCloser) io.ReadCloser { return download{body, service} }

type download struct {
	io.ReadCloser
	service string
}

func (d download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	switch {
	case err == nil:
		return n, nil
	case errors.Is(err, io.EOF) && errors.Unwrap(err) == nil: // A wrapped one is a lost connection.
		return n, io.EOF
	case errors.Is(err, io.ErrUnexpectedEOF):
		return n, &uploaders.Error{Cause: "lost the connection to " + d.service + " in mid-download", Err: err}
	default:
		return n, Explain(d.service, err)
	}
}
