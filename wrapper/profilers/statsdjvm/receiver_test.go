package statsdjvm

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheReceiverKeepsOnlyWhatItShould(t *testing.T) {
	j := &journal{dir: t.TempDir()}
	r, err := listen(j)
	require.NoError(t, err)
	defer r.close()
	post := func(password, body string) int {
		response, err := http.Post("http://"+r.address.String()+"/write?p="+password, "text/plain", strings.NewReader(body))
		require.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	take := func() (content, note string) {
		files, err := j.take(true)
		require.NoError(t, err)
		text, err := os.ReadFile(files[0].Path)
		require.NoError(t, err)
		return string(text), files[0].Verdict.Note
	}
	const report = "cpu.trace.p-A-leaf--2.p-A-root-7,pid=1 value=3 1\nheap.total.used value=5 1\n"

	assert.Equal(t, http.StatusNoContent, post(r.password, report), "between recordings")
	require.NoError(t, j.open(false))
	assert.Equal(t, http.StatusUnauthorized, post("", report))
	post(r.password, report+report)
	content, note := take()
	assert.Equal(t, "p.A.root;p.A.leaf 6\n", content)
	assert.Empty(t, note)

	for cause, tail := range map[string]string{"cut short": strings.Repeat("x", maxLineBytes+1), "malformed": "cpu.trace.a-1 value=x"} {
		post(r.password, report+tail)
		content, note = take()
		assert.Equal(t, "p.A.root;p.A.leaf 3\n", content)
		assert.Contains(t, note, cause)
	}
}
