package statsdjvm

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAPointGivesBackTheStack(t *testing.T) {
	escape := strings.NewReplacer(" ", `\ `, ",", `\,`, "=", `\=`, ".", "-")
	frames := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) frame {
		return frame{rapid.StringMatching(`[a-z]\w{0,3}(\.[a-zé$/<> ,=0-9]{1,5}){1,3}`).Draw(t, "method"), rapid.IntRange(-2, 9999).Draw(t, "line")}
	}), 1, 8)
	rapid.Check(t, func(t *rapid.T) {
		want := point{frames.Draw(t, "frames"), rapid.Uint32Min(1).Draw(t, "count")}
		var names []string
		for _, frame := range slices.Backward(want.frames) {
			names = append(names, fmt.Sprintf("%s-%d", escape.Replace(frame.method), frame.line))
		}
		got, err := parsePoint(fmt.Sprintf("cpu.trace.%s%s value=%d%s 1700000000000000000", strings.Join(names, "."),
			rapid.SampledFrom([]string{"", `,hostname=a.b,prefix=x\ value\=1`}).Draw(t, "tags"),
			want.count, rapid.SampledFrom([]string{"", "i", ".0"}).Draw(t, "suffix")))
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

func TestWhateverIsAcceptedFoldsIntoOneSoundLine(t *testing.T) {
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{"a-1", "b--2", ".", ",", `\`, " ", ";", "\n", "-"}))
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.SampledFrom([]string{"1", "7", "0", "-1", "NaN", "1e99", "1.5", ""}).Draw(t, "value")
		if p, err := parsePoint(tracePrefix + strings.Join(pieces.Draw(t, "pieces"), "") + " value=" + value); err == nil {
			require.Regexp(t, `^.* [17]\n$`, p.folded(true))
			require.Equal(t, len(p.frames)-1, strings.Count(p.folded(true), ";"))
		}
	})
}
