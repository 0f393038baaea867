package statsdjvm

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

func TestAPasswordReachesTheAgentOrNothing(t *testing.T) {
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{"hunter2", ",", "=", ";", " hunter2", "&"}))
	rapid.Check(t, func(t *rapid.T) {
		password := strings.Join(pieces.Draw(t, "password"), "") + "hunter2"
		o, err := parseOptions("server=db,port=8086,database=d,username=u,password=" + password)
		if strings.ContainsAny(password, ",=") {
			require.Error(t, err)
			require.NotContains(t, err.Error(), "hunter2")
			return
		}
		require.NoError(t, err)
		require.Equal(t, "httpServerEnabled=false,database=d,password="+password+",port=8086,reporter=InfluxDBReporter,server=db,username=u", o.forAgent())
	})
}

func TestOptionsThatTheAgentWouldMisreadAreRefused(t *testing.T) {
	for text, cause := range map[string]string{
		"httpServerEnabled=TRUE":      "would open a port",
		"port=8086":                   "without server",
		"reporter=StatsDReporter":     "without server",
		"server=db":                   "needs a port",
		"server=db,port=1,database=d": "username and password",
		"packageBlackList=a":          "packageBlackList",
	} {
		_, err := parseOptions(text)
		assert.ErrorContains(t, err, cause)
	}
	_, err := parseOptions("server=db,port=1,reporter=com.example.Mine,colour=red")
	assert.NoError(t, err, "a class of the user's has options of its own")
}
