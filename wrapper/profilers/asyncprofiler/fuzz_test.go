package asyncprofiler

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"profwrap/wrapper/config"
)

func FuzzParseOptions(f *testing.F) {
	for _, seed := range []string{`"start,Event=wall, interval=1ms,jfr"`, "alloc,include=a b", "all,FILE=x", "loop=1m"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		o, err := parseOptions(text)
		if err != nil {
			return
		}
		all := o.at(config.LevelNormal)
		require.Contains(t, all, chunkTime)
		for option := range strings.SplitSeq(strings.Join(all, ","), ",") { // As the library reads them.
			require.NotEmpty(t, option)
			require.NotRegexp(t, `^(file|loop|timeout|stop|start|collapsed)(=|$)`, strings.ToLower(option))
		}
		again, err := parseOptions("start," + strings.Join(o.given, ","))
		require.NoError(t, err)
		require.Equal(t, o, again)
	})
}
