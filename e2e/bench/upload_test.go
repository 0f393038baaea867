//go:build bench

package bench

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"profwrap/e2e/internal/harness"
	"profwrap/internal/testservers"
	"profwrap/internal/testtools"
)

const mebibyte = 1 << 20

func randomFile(t *testing.T, mebibytes int64) string {
	file, err := os.Create(filepath.Join(harness.New(t).Dir, "payload"))
	require.NoError(t, err)
	defer file.Close()
	_, err = io.CopyN(file, rand.NewChaCha8([32]byte{}), mebibytes*mebibyte)
	require.NoError(t, err)
	require.NoError(t, file.Sync())
	return file.Name()
}

// target is a store that is new for one upload.
type target struct {
	scheme, endpoint string
	env              []string
	// arrived fails unless the payload is there.
	arrived func()
}

func server(start func(testing.TB) *testservers.Server) func(*testing.T, int64) target {
	return func(t *testing.T, _ int64) target {
		s := start(t)
		scheme, _, _ := strings.Cut(s.Destination(""), ":")
		return target{scheme, s.Endpoint(), s.Env(), func() {
			require.True(t, slices.ContainsFunc(s.List(t, ""), func(key string) bool { return strings.HasSuffix(key, "payload") }))
		}}
	}
}

// sink answers S3's uploads over TLS under the name of some server, and discards them.
func sink(name string) func(*testing.T, int64) target {
	return func(t *testing.T, mebibytes int64) target {
		var received atomic.Int64
		s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			count, _ := io.Copy(io.Discard, r.Body) // A short count fails the row.
			received.Add(count)
			w.Header().Set("Server", name)
			w.Header().Set("ETag", `"sink"`)
			if algorithm := r.Header.Get("X-Amz-Checksum-Algorithm"); algorithm != "" {
				w.Header().Set("X-Amz-Checksum-Algorithm", algorithm)
			}
			switch {
			case r.URL.Query().Has("uploads"):
				fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
			case r.Method == http.MethodHead:
				w.Header().Set("Content-Length", fmt.Sprint(mebibytes*mebibyte))
				w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
			case r.Method == http.MethodPost:
				fmt.Fprint(w, "<CompleteMultipartUploadResult><ETag>sink</ETag></CompleteMultipartUploadResult>")
			}
		}))
		s.Config.ErrorLog = log.New(io.Discard, "", 0) // Clients drop spare connections in mid-handshake.
		s.StartTLS()
		t.Cleanup(s.Close)
		authority := harness.New(t).Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})), 0o644)
		env := []string{"AWS_ENDPOINT_URL=" + s.URL, "AWS_ACCESS_KEY_ID=id", "AWS_SECRET_ACCESS_KEY=secret", "SSL_CERT_FILE=" + authority}
		return target{"s3", s.URL, env, func() { require.GreaterOrEqual(t, received.Load(), mebibytes*mebibyte) }}
	}
}

// uploader prepares a box, and returns the arguments for its Init.
type uploader func(t *testing.T, box *harness.Box, to target, file string) []string

func withProfwrap(_ *testing.T, box *harness.Box, to target, file string) []string {
	box.Env = append(box.Env, "PROFWRAP_PROFILER=none", "PROFWRAP_COLLECT="+file, "PROFWRAP_DESTINATION="+to.scheme+"://"+testservers.Bucket)
	return []string{"--", "true"}
}

func withS5cmd(t *testing.T, box *harness.Box, to target, file string) []string {
	box.Init, box.Env = testtools.Need(t, "s5cmd"), append(box.Env, "AWS_REGION=us-east-1")
	return []string{"--endpoint-url", to.endpoint, "cp", file, "s3://" + testservers.Bucket + "/payload"}
}

// withRclone leaves out the requests that need more than the right to write.
func withRclone(t *testing.T, box *harness.Box, to target, file string) []string {
	box.Init = testtools.Need(t, "rclone")
	remote, flags := ":s3:", []string{"--s3-provider=Other", "--s3-env-auth", "--s3-endpoint=" + to.endpoint, "--s3-no-check-bucket", "--s3-no-head"}
	switch to.scheme {
	case "gs":
		remote, flags = ":gcs:", []string{"--gcs-anonymous", "--gcs-endpoint=" + to.endpoint + "/storage/v1/", "--gcs-no-check-bucket", "--gcs-bucket-policy-only"}
	case "azblob":
		remote, flags = ":azureblob:", []string{
			"--azureblob-account=" + testservers.AzuriteAccount, "--azureblob-key=" + testservers.AzuriteKey,
			"--azureblob-endpoint=" + to.endpoint + "/" + testservers.AzuriteAccount, "--azureblob-no-check-container",
		}
	}
	return append(flags, "--config=/dev/null", "--no-check-dest", "copyto", file, remote+testservers.Bucket+"/payload")
}

func TestUpload(t *testing.T) {
	for _, row := range []struct {
		name      string
		start     func(*testing.T, int64) target
		mebibytes int64
	}{
		{"sink", sink("AmazonS3"), 1024}, {"unknown", sink("other"), 1024},
		{"MinIO", server(testservers.MinIO), 256}, {"MinIO", server(testservers.MinIO), 2560},
		{"GCS", server(testservers.FakeGCS), 256}, {"Azure", server(testservers.Azurite), 256},
	} {
		t.Run(fmt.Sprint(row.name, "-", row.mebibytes), func(t *testing.T) {
			file := randomFile(t, row.mebibytes)
			tools := map[string]uploader{"profwrap": withProfwrap, "rclone": withRclone}
			if row.name != "GCS" && row.name != "Azure" {
				tools["s5cmd"] = withS5cmd
			}
			upload := func(prepare uploader, watch func(*harness.Container)) (seconds, cpuSeconds float64) {
				require.True(t, t.Run("once", func(t *testing.T) {
					to := row.start(t, row.mebibytes)
					box := harness.New(t, to.env...)
					command := box.Command(prepare(t, box, to, file)...)
					began := time.Now()
					container := harness.Start(t, command)
					watch(container)
					require.Equal(t, 0, container.Wait().Code)
					seconds, cpuSeconds = time.Since(began).Seconds(), (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
					to.arrived()
				}))
				return seconds, cpuSeconds
			}
			wall, cpu := map[string]series{}, map[string]series{}
			var sides []func()
			for _, name := range slices.Sorted(maps.Keys(tools)) {
				sides = append(sides, func() {
					seconds, cpuSeconds := upload(tools[name], func(*harness.Container) {})
					wall[name], cpu[name] = append(wall[name], seconds), append(cpu[name], cpuSeconds)
				})
			}
			paired(rounds(t, 5), sides...)
			for _, name := range slices.Sorted(maps.Keys(tools)) {
				report(t, name+", s", wall[name])
				report(t, name+", CPU-seconds", cpu[name])
				if name != "profwrap" {
					report(t, "profwrap over "+name, wall["profwrap"].over(wall[name]))
				}
			}
			// Looking costs time, so memory has a run of its own.
			upload(withProfwrap, func(container *harness.Container) { reportPeaks(t, container) })
		})
	}
}

// reportPeaks follows the init and the recorder to their end. Both map the same file, so the sum of their resident
// sizes counts some pages twice, and that of their proportional sizes does not.
func reportPeaks(t *testing.T, container *harness.Container) {
	container.Find(harness.RecorderCommand)
	var resident, proportional uint64
	for processes := container.Processes(); len(processes) > 0; processes = container.Processes() {
		var highWater, shares uint64
		for _, process := range processes {
			if proc, err := procfs.NewProc(process.HostPID); err == nil {
				status, _ := proc.NewStatus() // One that has just exited counts as nothing.
				rollup, _ := proc.ProcSMapsRollup()
				highWater, shares = highWater+status.VmHWM, shares+rollup.Pss
			}
		}
		resident, proportional = max(resident, highWater), max(proportional, shares)
	}
	report(t, "peak resident MiB, both processes", series{float64(resident) / mebibyte})
	report(t, "peak proportional MiB, both processes", series{float64(proportional) / mebibyte})
}
