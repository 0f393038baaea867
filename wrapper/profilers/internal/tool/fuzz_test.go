package tool

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParseOptions(f *testing.F) {
	f.Add("-gF99 -e cycles --call-graph=dwarf --output x -F=1 -e")
	f.Fuzz(func(t *testing.T, line string) {
		options := ParseOptions(strings.Split(line, " "), "eFo")
		for name, value := range options {
			require.True(t, strings.HasPrefix(name, "-"), name)
			require.Contains(t, line, name[1:])
			require.Contains(t, line, value)
		}
		// The word between may be the value of an option that ends the line.
		hidden := ParseOptions(strings.Split(line+" word -go file", " "), "eFo")
		require.Equal(t, "file", hidden["-o"])
		require.Error(t, hidden.Refuse(map[string]string{"-o --output": "drop it"}))
	})
}
