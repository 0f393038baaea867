package tool

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

func TestEachSpellingOfAnOptionIsFoundAndNoValueIsTakenForOne(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
	}
	rapid.Check(t, func(t *rapid.T) {
		flags, value := rapid.StringMatching(`[ab]{0,2}`).Draw(t, "flags"), rapid.StringMatching(`-?[ope1]{1,4}`).Draw(t, "value")
		expected := Options{"-e": value, "--long": "x"}
		for _, letter := range flags {
			expected["-"+string(letter)] = ""
		}
		short := "-" + flags + "e"
		words := rapid.SampledFrom([][]string{{short, value}, {short + value}, {short + "=" + value}}).Draw(t, "short")
		words = append(words, rapid.SampledFrom([][]string{{"--long", "x"}, {"--long=x"}}).Draw(t, "long")...)
		assert.Equal(t, expected, ParseOptions(words, "eop"))
	})
}
