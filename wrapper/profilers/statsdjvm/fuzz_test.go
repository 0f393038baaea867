package statsdjvm

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParseOptions(f *testing.F) {
	f.Add("server=db,port=8086,database=d,username=u", "prefix=a")
	f.Add(`profilers=a.B, colour=red`, "httpServerEnabled=false")
	f.Fuzz(func(t *testing.T, before, after string) {
		if strings.Contains(before, "hunter2") {
			return
		}
		o, err := parseOptions(before + ",password=a,hunter2" + after)
		if err != nil {
			require.NotContains(t, err.Error(), "hunter2")
		} else {
			require.True(t, o.namesServer())
		}
		if o, err = parseOptions(before + "," + after); err != nil {
			return
		}
		again, err := parseOptions(o.forAgent())
		require.NoError(t, err)
		require.Equal(t, o.forAgent(), again.forAgent())
		require.Equal(t, "false", again["httpServerEnabled"])
	})
}

// FuzzReport calls the handler itself, with no server.
func FuzzReport(f *testing.F) {
	f.Add([]byte("cpu.trace.a-B-run-12.a\\ b--2,host=x value=3i 17\nheap.used value=1\ncpu.trace.a-1 value=2.0\r\n"))
	f.Add([]byte("a;b 1\na;b 2\nc 3\ntorn"))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, body []byte) {
		r := receiver{password: "p", journal: &journal{dir: dir}}
		require.NoError(t, r.journal.open(true))
		defer r.journal.discard()
		r.write(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/write?p=p", bytes.NewReader(body)))
		kept, err := os.ReadFile(filepath.Join(dir, openFile))
		require.NoError(t, err)
		var sent int
		for line := range strings.Lines(string(body)) {
			p, _ := parsePoint(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
			sent += int(p.count)
		}
		var merged bytes.Buffer
		samples, err := merge(&merged, bytes.NewReader(kept), 100)
		require.NoError(t, err)
		require.Equal(t, sent, samples)

		if samples, err = merge(&merged, bytes.NewReader(body), 100); err == nil { // As a damaged journal.
			total, err := merge(new(bytes.Buffer), &merged, maxMergeBytes)
			require.NoError(t, err)
			require.Equal(t, sent+samples, total)
		}
	})
}
