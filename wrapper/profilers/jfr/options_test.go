package jfr

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line may still choose another.
	os.Exit(m.Run())
}

func TestOptionsMeanTheSameInEitherSyntax(t *testing.T) {
	known := []string{"maxsize=1g", "stackdepth=9", `name="a, b"`, "settings=profile", "+ThreadPark#threshold=1ms", "gc=high", "disk=true"}
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOf(rapid.SampledFrom(known)).Draw(t, "words")
		asFlag, err := parseOptions("-XX:StartFlightRecording=" + strings.Join(words, ","))
		require.NoError(t, err)
		asJcmd, err := parseOptions(strings.Join(words, rapid.SampledFrom([]string{" ", ", ", "\r\n"}).Draw(t, "separator")))
		require.NoError(t, err)
		require.Equal(t, asFlag, asJcmd)
		require.Contains(t, []string{"profwrap", "a, b"}, asJcmd.name)
	})
}

func TestOptionsThatWouldLoseTheRecordingAreRefused(t *testing.T) {
	for _, option := range []string{"disk=false", "duration=1m", "repositorypath=/x", "maxage=soon", "settings=/missing.jfc", "settings"} {
		_, err := parseOptions(option)
		assert.ErrorContains(t, err, option)
	}
}
