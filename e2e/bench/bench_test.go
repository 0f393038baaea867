//go:build bench

// Package bench measures profwrap and profview beside their peers, in paired runs. It prints figures and judges none:
// a test here fails only if what it measured did not do its job. See docs/performance.md.
package bench

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"profwrap/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// rounds is how often each side runs: BENCH_ROUNDS, or the row's own number.
func rounds(t *testing.T, usual int) int {
	count, err := strconv.Atoi(cmp.Or(os.Getenv("BENCH_ROUNDS"), strconv.Itoa(usual)))
	require.NoError(t, err, "BENCH_ROUNDS")
	return count
}

// paired runs every side once a round. Each round begins with another, so that drift meets all alike.
func paired(count int, sides ...func()) {
	for round := range count {
		for i := range sides {
			sides[(round+i)%len(sides)]()
		}
	}
}

// series has one figure for each round.
type series []float64

func (s *series) add(value float64) { *s = append(*s, value) }

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// over divides round by round.
func (s series) over(other series) (ratios series) {
	for i := range s {
		ratios.add(s[i] / other[i])
	}
	return ratios
}

// String is the median, with the lowest and the highest.
func (s series) String() string {
	if len(s) == 1 {
		return fmt.Sprintf("%.4g", s[0])
	}
	return fmt.Sprintf("%.4g (%.4g to %.4g)", s.median(), slices.Min(s), slices.Max(s))
}

// report prints a line of the result.
func report(t *testing.T, what string, figures fmt.Stringer) {
	fmt.Printf("%-28s %-52s %s\n", t.Name(), what, figures)
}
