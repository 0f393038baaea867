package pid1

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line may still choose another.
	os.Exit(m.Run())
}

func TestClustersMeanTheSameAndNeverTouchTheCommand(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		flags := rapid.StringMatching(`[sgwv]{0,5}`).Draw(t, "flags")
		code := rapid.IntRange(0, 255).Draw(t, "code")
		command := rapid.SliceOfN(rapid.SampledFrom([]string{"-h", "--", "-e", "app", ""}), 1, 5).Draw(t, "command")
		apart := []string{"-e", fmt.Sprint(code)}
		for _, flag := range flags {
			apart = append(apart, "-"+string(flag))
		}
		expected, err := ParseOptions(slices.Concat(apart, []string{"--"}, command))
		require.NoError(t, err)
		require.Equal(t, command, expected.Command)
		require.Equal(t, []int{code}, expected.ZeroExitCodes)
		clustered, err := ParseOptions(slices.Concat([]string{fmt.Sprintf("-%se%d", flags, code), "--"}, command))
		require.NoError(t, err)
		require.Equal(t, expected, clustered)
	})
}
