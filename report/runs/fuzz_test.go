package runs

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"profwrap/internal/jfrfile"
)

// Whatever a record says, a run has only files of its folder, and no byte counts twice.
func FuzzRecords(f *testing.F) {
	f.Add(`{"format":1,"files":[{"name":"r.0001.jfr","kind":"profile"},{"name":"r.0001.jfr"},{"name":"../outside"}]}`,
		`{"format":1,"segments":[{"name":"r.0001.jfr","bytes":4},{"name":"r.0002.jfr","bytes":4,"gap":2}]}`)
	f.Add(`{"format":2}`, `{"format":1,"segments":[{"name":"r/../../x.jfr","bytes":10}]}`)
	f.Add(`{"format":1,"files":[{"name":"r.joined.jfr","state":"lost"}]}`, `{"format":1,"segments":[{"name":"r.jfr","bytes":-1}]}`)
	f.Fuzz(func(t *testing.T, manifest, index string) {
		folder := filepath.Join(realTempDir(t), "in")
		write(t, folder, map[string]string{
			"../outside": "secret", "r.manifest.json": manifest, "r.joined.json": index, "r.joined.jfr": "0123456789", "r.files/log": "abc",
		})
		found, _ := find(t, Selection{}, folder)
		var content []byte
		for _, run := range found {
			for _, file := range run.Files {
				if path, cleanup, err := file.Fetch(t.Context()); err == nil {
					require.True(t, strings.HasPrefix(file.URL, folder), file.URL)
					bytes, err := os.ReadFile(path)
					require.NoError(t, err)
					content = append(content, bytes...)
					cleanup()
				}
			}
		}
		require.LessOrEqual(t, len(content), len("0123456789abc"), "%s", content)
		require.NotContains(t, string(content), "secret")
	})
}

func FuzzSpacer(f *testing.F) {
	seed := append(make([]byte, jfrfile.HeaderSize), 12, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
	seed[metadataField+7] = jfrfile.HeaderSize
	f.Add(seed)
	f.Fuzz(func(t *testing.T, segment []byte) {
		if spacer, err := spacerBefore(io.NewSectionReader(bytes.NewReader(segment), 0, int64(len(segment)))); err == nil {
			require.EqualValues(t, len(spacer), binary.BigEndian.Uint64(spacer[sizeField:]))
			require.Equal(t, noConstants, spacer[binary.BigEndian.Uint64(spacer[constantsField:]):])
		}
	})
}
