package dir

import "golang.org/x/sys/windows"

// Unlike os.Rename, MoveFile refuses to replace a file.
func renameNoReplace(from, to string) error {
	source, err := windows.UTF16PtrFromString(from)
	if err != nil {
		return err
	}
	target, err := windows.UTF16PtrFromString(to)
	if err != nil {
		return err
	}
	return windows.MoveFile(source, target)
}
