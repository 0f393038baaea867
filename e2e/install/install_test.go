// Package install tests each way to get the programs, from a clone and outside the checkout.
package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"profwrap/e2e/internal/harness"
	"profwrap/internal/testservers"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	version = "v0.9.8"
	native  = "linux_" + runtime.GOARCH
)

// shell runs a script in dir, with nothing of the make that may be running the tests.
func shell(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	command := exec.Command("env", slices.Concat(
		[]string{"-u", "MAKEFLAGS", "-u", "MAKELEVEL", "-u", "VERSION", "-u", "CGO_ENABLED", "bash", "-euo", "pipefail", "-c", script, "bash"}, args)...)
	command.Dir = dir
	return harness.MustRun(t, command)
}

// clone has the working tree as it is now, committed and tagged with version.
func clone(t *testing.T) string {
	origin := harness.Build(t, "origin", func(dir string) *exec.Cmd {
		commit := exec.Command("sh", "-ec", `git init -q "$1" && export GIT_DIR="$1/.git" GIT_WORK_TREE=. && git add -A && git commit -qm All && git tag "$2"`, "sh", dir, version)
		commit.Dir, commit.Env = harness.Root(), append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null",
			"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")
		return commit
	})
	dir := filepath.Join(t.TempDir(), "my clone")
	shell(t, "/", `git clone -q "file://$1" "$2"`, origin, dir)
	return dir
}

// unpack verifies dist, and returns the folder that the archive of a platform gives.
func unpack(t *testing.T, dist, platform string) string {
	name, dir := "profwrap_"+version+"_"+platform, harness.New(t).Dir
	assert.Contains(t, shell(t, dist, "sha256sum -c SHA256SUMS"), name+".tar.gz: OK")
	shell(t, dir, `tar xzf "$1"`, filepath.Join(dist, name+".tar.gz"))
	return filepath.Join(dir, name)
}

// mainJob profiles a JVM into S3 with the profwrap in bin, and reads it back with the profview there. The launcher
// goes before both.
func mainJob(t *testing.T, bin string, launcher ...string) {
	server := testservers.MinIO(t)
	start := func(env []string, program string, args ...string) *harness.Container {
		box, command := harness.New(t, append(server.Env(), env...)...), slices.Concat(launcher, []string{filepath.Join(bin, program)}, args)
		box.Init = command[0]
		return box.Start(command[1:]...)
	}
	for _, program := range []string{"profwrap", "profview"} {
		assert.Regexp(t, program+"( version)? "+version+"\n", start(nil, program, "--version").Wait().Stdout)
	}
	container := start([]string{"PROFWRAP_DESTINATION=" + server.Destination("job"), "PROFWRAP_OUTPUT=run"}, "profwrap", append([]string{"--"}, harness.JavaApp(t)...)...)
	container.AwaitRecording()
	container.Work()
	container.Signal(syscall.SIGTERM)
	result := container.Wait()
	assert.Equal(t, 143, result.Code)
	assert.Empty(t, result.Errors())
	harness.RequireHotMethod(t, harness.Download(t, server, "job").Run("run").Profiles...)
	assert.Contains(t, start(nil, "profview", "top", server.Destination("job")).Wait().Stdout, "Work.hotMethod")
}

func TestMakeInstall(t *testing.T) {
	source, prefix := clone(t), filepath.Join(harness.New(t).Dir, "my prefix")
	shell(t, source, `make install PREFIX="$1"`, prefix)
	require.NoError(t, os.RemoveAll(source))
	mainJob(t, prefix+"/bin")
}

func TestMakeDist(t *testing.T) {
	const makeDist = "make dist PLATFORMS=linux/" + runtime.GOARCH
	source := clone(t)
	dist := source + "/dist"
	shell(t, source, makeDist)

	t.Run("archive", func(t *testing.T) {
		bin := unpack(t, dist, native)
		mainJob(t, bin)
		assert.Regexp(t, `(?s)==== Go: LICENSE.*==== github.com/aws/aws-sdk-go-v2 \S+ NOTICE`, harness.StoreAt(t, bin).Read("THIRD-PARTY-LICENSES"))
	})
	t.Run("same bytes elsewhere", func(t *testing.T) {
		assert.Equal(t, shell(t, dist, "cat SHA256SUMS"), shell(t, clone(t), "umask 077; TZ=Asia/Tokyo "+makeDist+" >log 2>&1; cat dist/SHA256SUMS"))
	})
	t.Run("image", func(t *testing.T) {
		podman, shared, context := harness.NewPodman(t), t.TempDir(), t.TempDir()
		podman.Do("load", "-i", dist+"/profwrap_"+version+"_image.oci.tar")
		require.NoError(t, os.Chmod(shared, 0o777))
		assert.Zero(t, podman.Start("init", "-v", shared+":/shared", "localhost/profwrap:"+version, "install", "/shared").Wait().Code)
		assert.Equal(t, "65532\n", shell(t, shared, `cmp profwrap "$1" && stat -c %u profwrap`, unpack(t, dist, native)+"/profwrap"))

		dockerfile := "FROM scratch\nCOPY --from=localhost/profwrap:" + version + " /profwrap /usr/bin/profwrap\n"
		require.NoError(t, os.WriteFile(context+"/Dockerfile", []byte(dockerfile), 0o644))
		podman.Do("build", "--pull-never", "--network", "none", "-t", "app", context)
		assert.Contains(t, podman.Start("app", "app", "/usr/bin/profwrap", "--version").Wait().Stdout, version)
	})
}
