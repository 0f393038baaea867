package formats

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

// JFR and NetTrace have targets in their own packages.
func FuzzCheck(f *testing.F) {
	var gzipped, zipped bytes.Buffer
	compressor, archive := gzip.NewWriter(&gzipped), zip.NewWriter(&zipped)
	_, _ = compressor.Write([]byte("some content"))
	_, _ = archive.Create("entry")
	require.NoError(f, errors.Join(compressor.Close(), archive.Close()))
	for _, seed := range []string{
		gzipped.String(), zipped.String(), "main;work 12\n", `{"a":[1,{"b":"}"}]} [null]`, `<?xml version="1.0"?><svg><g a="b">text</g></svg>`,
		hprofMagic + "2\x00\x00\x00\x00\x08timetime" + "\x1ctime\x00\x00\x00\x02ab" + "\x2ctime\x00\x00\x00\x00",
	} {
		require.True(f, check([]byte(seed)).Complete, seed)
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		verdict := check(content)
		if !verdict.Complete {
			require.NotEmpty(t, verdict.Note)
			return
		}
		switch verdict.Extension {
		case ".txt":
			require.True(t, bytes.HasSuffix(content, []byte("\n")))
			require.NotContains(t, string(content), "\x00")
		case ".json":
			for decoder := json.NewDecoder(bytes.NewReader(content)); ; {
				err := decoder.Decode(new(json.RawMessage))
				if errors.Is(err, io.EOF) {
					break
				}
				if err != nil {
					require.ErrorContains(t, err, "exceeded max depth")
					break
				}
			}
		case ".xml", ".svg":
			require.Regexp(t, `</|/>`, string(content), "no element ends")
		case ".gz", ".hprof":
			require.False(t, check(content[:len(content)-1]).Complete)
		default:
			require.Contains(t, []string{".zip", ".jfr", ".nettrace"}, verdict.Extension)
		}
	})
}
