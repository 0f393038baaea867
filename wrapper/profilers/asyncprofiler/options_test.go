package asyncprofiler

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"profwrap/wrapper/config"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line may still choose another.
	os.Exit(m.Run())
}

func TestTheUsersOptionsComeLastAndNeverMeetOurEvent(t *testing.T) {
	events := []string{"event=wall", "Event=cache-misses", "cpu", "all"}
	known := append([]string{"interval=1ms", "alloc", "chunktime=300s", "include=a b"}, events...)
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOf(rapid.SampledFrom(known)).Draw(t, "words")
		separator := rapid.SampledFrom([]string{",", " , ", ",\r\n", ",start,jfr,"}).Draw(t, "separator")
		o, err := parseOptions(strings.Join(words, separator))
		require.NoError(t, err)
		all := o.at(rapid.SampledFrom([]config.Level{config.LevelLight, config.LevelNormal, config.LevelVerbose}).Draw(t, "level"))
		ours := all[:len(all)-len(words)]
		require.True(t, slices.Equal(words, all[len(ours):]), all)
		namesEvent := slices.ContainsFunc(words, func(word string) bool { return slices.Contains(events, word) })
		require.Equal(t, !namesEvent, slices.Contains(ours, "event=cpu"))
	})
}

func TestOptionsThatWouldLoseTheRecordingAreRefused(t *testing.T) {
	for _, option := range []string{"file=x.jfr", "FILE=x", "loop=1m", "timeout=5", "collapsed", "stop", "log=stdout"} {
		_, err := parseOptions("event=cpu," + option)
		assert.ErrorContains(t, err, "profwrap's to set", option)
	}
}
