package harness

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"profwrap/internal/testtools"
)

// JDKTool is a program of the main JDK.
func JDKTool(t testing.TB, name string) string {
	t.Helper()
	return filepath.Join(testtools.Need(t, "jdk"), "bin", name)
}

// JavaClasses is the class path of the apps in testdata/java.
func JavaClasses(t testing.TB) string {
	t.Helper()
	javac := JDKTool(t, "javac")
	return Build(t, "java", func(dir string) *exec.Cmd {
		sources, _ := filepath.Glob(filepath.Join(Root(), "e2e", "testdata", "java", "*.java"))
		return exec.Command(javac, append([]string{"--release", "8", "-d", dir}, sources...)...)
	})
}

// JavaApp is the command of an app that prints "ready" and then obeys lines on stdin; see Work.java.
func JavaApp(t testing.TB, flags ...string) []string {
	t.Helper()
	return slices.Concat([]string{JDKTool(t, "java"), "-Xmx128m"}, flags, []string{"-cp", JavaClasses(t), "Work"})
}

// Work has the app compute in its hot method, and returns when it has.
func (c *Container) Work() {
	c.t.Helper()
	before := strings.Count(c.Stdout.String(), "worked\n")
	c.Send("work")
	c.Stdout.AwaitCount("worked\n", before+1)
}

// PrintJFR is what the JDK's own reader finds of these events in the files, each opened alone.
func PrintJFR(t testing.TB, events string, files ...string) string {
	t.Helper()
	var all strings.Builder
	for _, file := range files {
		output, err := exec.Command(JDKTool(t, "jfr"), "-J-XX:TieredStopAtLevel=1", "print", "--events", events, file).CombinedOutput()
		require.NoError(t, err, "%s: %s", file, output)
		all.Write(output)
	}
	return all.String()
}

// RequireHotMethod fails unless the JDK's reader finds the app's work in the files.
func RequireHotMethod(t testing.TB, files ...string) {
	t.Helper()
	require.True(t, strings.Contains(PrintJFR(t, "jdk.ExecutionSample", files...), "Work.hotMethod"), "no sample of Work.hotMethod in %v", files)
}
