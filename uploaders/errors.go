package uploaders

import "errors"

// ErrAnswerLost accompanies ErrExists when an earlier attempt may have made the object without our hearing of it.
var ErrAnswerLost = errors.New("an earlier attempt whose answer was lost may have taken it")

// Error is a failure as a back end explains it.
type Error struct {
	// Cause is one short line with no secret in it.
	Cause string
	// Remedy says what to change.
	Remedy string
	// Permanent means that trying again cannot help.
	Permanent bool
	// Unsure means that the request may have taken effect all the same.
	Unsure bool
	// Restart means that the store has dropped the parts sent so far, so only a whole new attempt can help.
	Restart bool
	// Err is there for errors.Is and errors.As. Its text is never shown: an SDK's may hold a signed URL.
	Err error
}

func (e *Error) Error() string { return e.Cause }
func (e *Error) Unwrap() error { return e.Err }

// IsPermanent reports whether err will recur until someone changes something. A taken name is permanent too.
func IsPermanent(err error) bool {
	failure, explained := errors.AsType[*Error](err)
	return explained && failure.Permanent || errors.Is(err, ErrExists)
}

// Remedy says what to change so that err goes away. It is empty only for a nil error.
func Remedy(err error) string {
	failure, explained := errors.AsType[*Error](err)
	switch {
	case err == nil:
		return ""
	case errors.Is(err, ErrExists):
		return "choose another name or prefix: nothing is ever overwritten"
	case explained && failure.Remedy != "":
		return failure.Remedy
	default:
		return "check that the destination is up, and the endpoint, proxy and network that lead to it"
	}
}
