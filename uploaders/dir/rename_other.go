//go:build !linux && !windows

package dir

import "errors"

func renameNoReplace(_, _ string) error { return errors.ErrUnsupported }
