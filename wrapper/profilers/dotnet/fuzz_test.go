package dotnet

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParseOptions(f *testing.F) {
	f.Add("--providers A:0x1F:Warning:k=v;l=a:b,a,B:*:5 --buffersize=8")
	f.Fuzz(func(t *testing.T, line string) {
		o, err := parseOptions(strings.Fields(line))
		if err != nil {
			return
		}
		require.Positive(t, o.bufferMiB)
		words := []string{"--buffersize", fmt.Sprint(o.bufferMiB)}
		for _, p := range o.providers {
			words = append(words, fmt.Sprintf("--providers=%s:%x:%d:%s", p.Name, p.Keywords, p.Verbosity, p.Arguments))
		}
		again, err := parseOptions(words)
		require.NoError(t, err)
		require.Equal(t, o, again)
	})
}
