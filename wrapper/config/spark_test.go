package config

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func executor(id string) func(string) string {
	return func(name string) string {
		return Lookup([]string{"SPARK_APPLICATION_ID=spark-1/2", "SPARK_EXECUTOR_ID=" + id}, name)
	}
}

func TestSparkRunsAreGroupedByApplication(t *testing.T) {
	values := NameValues{Host: "h", Started: time.Unix(0, 0), Getenv: executor("7")}
	assert.Equal(t, "spark-1_2/exec-7_h_19700101T000000Z", Output{}.Name(values))
	values.Getenv = executor("")
	assert.Equal(t, "spark-1_2/driver_h_19700101T000000Z", Output{}.Name(values))
}

func TestFractionTakesItsShareOfAnyJobAndNeverNone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		percent, executors := rapid.IntRange(1, 100).Draw(t, "percent"), rapid.IntRange(1, 300).Draw(t, "executors")
		s := Defaults(nil)
		require.NoError(t, s.Fraction.Decode(fmt.Sprint(percent, "%")))
		picked := 0
		for id := 1; id <= executors; id++ {
			if s.Picks("h", executor(fmt.Sprint(id))) {
				picked++
			}
		}
		require.Equal(t, (percent*executors+99)/100, picked)
		require.True(t, s.Picks("h", executor("")), "the driver")
	})
}

func TestFractionOutsideSparkGoesByHostName(t *testing.T) {
	s, err := load(t, "PROFWRAP_FRACTION=0.2")
	require.NoError(t, err)
	picked := 0
	for n := range 1000 {
		if s.Picks(fmt.Sprint("web-", n), func(string) string { return "" }) {
			picked++
		}
	}
	assert.InDelta(t, 200, picked, 40)
}

func TestExecutorListsHoldWhatTheyName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		named := map[string]bool{"driver": true}
		terms := []string{"Driver"}
		for _, first := range rapid.SliceOf(rapid.IntRange(1, 30)).Draw(t, "starts") {
			last := first + rapid.IntRange(0, 3).Draw(t, "length")
			terms = append(terms, fmt.Sprint(first, rapid.SampledFrom([]string{"-", " - ", ".."}).Draw(t, "dash"), last))
			for id := first; id <= last; id++ {
				named[fmt.Sprint(id)] = true
			}
		}
		set, err := parseExecutors(strings.Join(terms, rapid.SampledFrom([]string{",", ", ", " "}).Draw(t, "separator")))
		require.NoError(t, err)
		id := rapid.OneOf(rapid.Just("driver"), rapid.StringMatching(`[1-3]?[0-9]`)).Draw(t, "id")
		require.Equal(t, named[id], set.Has(id))
	})
}
