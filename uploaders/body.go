package uploaders

import (
	"errors"
	"io"
)

// Section is for back ends: it reads size bytes of body from offset. A body that fails or ends early gives a permanent
// error, so that a file that has shrunk is neither stored short nor taken for a network fault and tried for ever.
func Section(body Body, offset, size int64) *io.SectionReader {
	return io.NewSectionReader(strictBody{body}, offset, size)
}

type strictBody struct{ Body }

func (b strictBody) ReadAt(p []byte, offset int64) (int, error) {
	n, err := b.Body.ReadAt(p, offset)
	switch {
	case n == len(p):
		return n, nil
	case err == nil, errors.Is(err, io.EOF):
		return n, &Error{Cause: "the file shrank while it was being sent", Remedy: "upload it once nothing rewrites it", Permanent: true}
	default:
		return n, &Error{Cause: "cannot read the file: " + err.Error(), Remedy: "check the volume that holds it", Permanent: true, Err: err}
	}
}
