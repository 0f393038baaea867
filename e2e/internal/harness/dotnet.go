package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"profwrap/internal/testtools"
)

// DotnetEnv is what any .NET program needs in a Box: no ICU library, and no call home.
func DotnetEnv(testing.TB) []string {
	return []string{"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", "DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_NOLOGO=1"}
}

// DotnetApp is the command of an app that prints "ready" and then obeys lines on stdin; see Work.cs.
// Its runtime has no SDK, and any user may run it.
func DotnetApp(t testing.TB) []string {
	t.Helper()
	return DotnetAppOn(t, "dotnet")
}

// DotnetAppOn is DotnetApp on the runtime that a recipe provides.
func DotnetAppOn(t testing.TB, recipe string) []string {
	t.Helper()
	sdk, runtime := testtools.Need(t, "dotnet"), testtools.Need(t, recipe)
	dir := Build(t, recipe, func(dir string) *exec.Cmd {
		build := exec.Command("sh", filepath.Join(Root(), "e2e", "testdata", "dotnet", "build.sh"), sdk, runtime, dir)
		build.Env = append(os.Environ(), DotnetEnv(t)...)
		return build
	})
	return []string{filepath.Join(dir, "runtime", "dotnet"), filepath.Join(dir, "app", "Work.dll")}
}
