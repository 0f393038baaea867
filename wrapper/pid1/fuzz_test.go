package pid1

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParseOptions(f *testing.F) {
	for _, seed := range []string{"-sgwve143 -p SIGKILL -- app -h", "-e 0 app -- x", "--help", "-l", "--key=value", "-"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		options, err := ParseOptions(args)
		require.Equal(t, line, strings.Join(args, " "), "the arguments were changed")
		if err != nil || options.ShowHelp || options.ShowLicense {
			require.Empty(t, options.Command)
			return
		}
		for _, code := range options.ZeroExitCodes {
			require.Equal(t, int(uint8(code)), code)
		}
		require.Contains(t, args, options.Command[0])
		rest := options.Command[1:]
		require.Equal(t, args[len(args)-len(rest):], rest)
		again, err := ParseOptions(slices.Concat([]string{"--"}, options.Command))
		require.NoError(t, err)
		require.Equal(t, options.Command, again.Command)
	})
}
