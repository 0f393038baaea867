package statsdjvm

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMergingKeepsEveryCountAtAnyLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var journal, merged strings.Builder
		want, total := map[string]int{}, 0
		stacks := rapid.SliceOf(rapid.SampledFrom([]string{"a", "a;b", "a;b c", "d 1"})).Draw(t, "stacks")
		for i, stack := range stacks {
			fmt.Fprintln(&journal, stack, i+1)
			want[stack], total = want[stack]+i+1, total+i+1
		}
		torn := rapid.SampledFrom([]string{"", "a;", "a 1"}).Draw(t, "torn")
		limit := rapid.SampledFrom([]int{0, 150, maxMergeBytes}).Draw(t, "limit")
		samples, err := merge(&merged, strings.NewReader(journal.String()+torn), limit)
		require.NoError(t, err)
		require.Equal(t, total, samples)

		got := map[string]int{}
		for line := range strings.Lines(merged.String()) {
			space := strings.LastIndex(line, " ")
			count, _ := strconv.Atoi(strings.TrimSpace(line[space:]))
			got[line[:space]] += count
		}
		require.Equal(t, want, got)
		if lines, known := map[int]int{0: len(stacks), maxMergeBytes: len(want)}[limit]; known {
			require.Equal(t, lines, strings.Count(merged.String(), "\n"))
		}
	})
}
