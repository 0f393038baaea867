package custom

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzExpand(f *testing.F) {
	f.Add("--out=%o.%p 100%% %x %c", "it's %o")
	f.Fuzz(func(t *testing.T, word, value string) {
		app := []string{"app", value}
		escaped := strings.ReplaceAll(word, "%", "%%")
		require.False(t, uses([]string{escaped}, "%c"))
		require.Equal(t, []string{word, value + "7", "app", value}, expand([]string{escaped, "%o%p", "%c"}, value, 7, app))
		words := []string{word}
		require.Equal(t, uses(words, "%o"), expand(words, "a", 7, app)[0] != expand(words, "b", 7, app)[0])
	})
}
