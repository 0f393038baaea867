// Package version tells which build this is.
package version

import "runtime/debug"

// stamped is set by the Makefile, with the linker's -X flag.
var stamped string

// String is the stamped version, else the one that the go command recorded.
func String() string {
	if stamped != "" {
		return stamped
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" && build.Main.Version != "(devel)" {
		return build.Main.Version
	}
	return "devel"
}
