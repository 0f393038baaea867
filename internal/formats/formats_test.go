package formats

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"profwrap/internal/testtools"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line may still choose another.
	os.Exit(m.Run())
}

func check(content []byte) Verdict { return Check(bytes.NewReader(content), int64(len(content))) }

// samples are whole files by extension. A real JVM writes its own two.
func samples(t testing.TB) map[string][]byte {
	dir := t.TempDir()
	java := exec.Command(filepath.Join(testtools.Need(t, "jdk"), "bin", "java"), "-XX:StartFlightRecording=filename=sample.jfr", "Dump.java")
	source := `class Dump { public static void main(String[] a) throws Exception { java.lang.management.ManagementFactory
		.getPlatformMXBean(com.sun.management.HotSpotDiagnosticMXBean.class).dumpHeap("sample.hprof", true); } }`
	require.NoError(t, os.WriteFile(filepath.Join(dir, "Dump.java"), []byte(source), 0o600))
	java.Dir = dir
	output, err := java.CombinedOutput()
	require.NoError(t, err, string(output))

	var gzipped, zipped bytes.Buffer
	compressor, archive := gzip.NewWriter(&gzipped), zip.NewWriter(&zipped)
	_, _ = compressor.Write([]byte("some content"))
	_, _ = archive.Create("entry")
	require.NoError(t, errors.Join(compressor.Close(), archive.Close()))
	files := map[string][]byte{
		".gz": gzipped.Bytes(), ".zip": zipped.Bytes(), ".txt": []byte("main;work 12\n"),
		".json": []byte(`{"a":[1,{"b":"}"}]}`), ".svg": []byte(`<svg><g>text</g></svg>`),
	}
	for _, extension := range []string{".jfr", ".hprof"} {
		files[extension], err = os.ReadFile(filepath.Join(dir, "sample"+extension))
		require.NoError(t, err)
	}
	return files
}

func TestOnlyWholeFilesAreComplete(t *testing.T) {
	for extension, content := range samples(t) {
		t.Run(extension, func(t *testing.T) {
			assert.Equal(t, Verdict{Complete: true, Extension: extension}, check(content))
			rapid.Check(t, func(t *rapid.T) {
				verdict := check(content[:rapid.IntRange(0, len(content)-1).Draw(t, "length")])
				require.False(t, verdict.Complete)
				require.NotEmpty(t, verdict.Note)
			})
			rapid.Check(t, func(t *rapid.T) {
				damaged := bytes.Clone(content[:min(len(content), 1<<20)])
				for range 5 {
					damaged[rapid.IntRange(0, len(damaged)-1).Draw(t, "offset")] = rapid.Byte().Draw(t, "value")
				}
				verdict := check(damaged)
				require.True(t, verdict.Complete || verdict.Note != "")
			})
		})
	}
}
