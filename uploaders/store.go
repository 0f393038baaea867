// Package uploaders is the contract between profwrap and the places where it keeps files.
package uploaders

import (
	"context"
	"errors"
	"io"
)

// Body is an object's content. It is read by offset, so parts can go in parallel and any attempt can be repeated.
// *io.SectionReader and *bytes.Reader are bodies.
type Body interface {
	io.ReaderAt
	Size() int64
}

// Store is a destination. Names are slash-separated and relative to the destination's prefix.
// Its methods are safe for concurrent use.
type Store interface {
	// Create stores body under name, whole or not at all, and returns ErrExists rather than replace an object.
	// It needs no permission to read, list or delete, and returns promptly once ctx ends.
	Create(ctx context.Context, name string, body Body) error
	// URL is where people find name. It never holds a credential.
	URL(name string) string
}

// ErrExists means that the name is taken.
var ErrExists = errors.New("the name is already taken")
