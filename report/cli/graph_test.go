package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestATitleHoldsNoCredential(t *testing.T) {
	for location, title := range map[string]string{
		"influxdb://me:se?cr@t@db:8086/profiles":           "influxdb://db:8086/profiles",
		"influxdb+https://me:secret@db/profiles":           "influxdb+https://db/profiles",
		"https://a.blob.core.windows.net/c/job?sig=secret": "https://a.blob.core.windows.net/c/job",
		"abfss://c@a.dfs.core.windows.net/job":             "abfss://c@a.dfs.core.windows.net/job",
	} {
		assert.Equal(t, title, titleOf(location))
	}
}
