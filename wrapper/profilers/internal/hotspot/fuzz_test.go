package hotspot

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"profwrap/wrapper/internal/procs"
)

func FuzzAnswerAndFlags(f *testing.F) {
	f.Add("java.lang.IllegalArgumentException: no\n\tat A\n\tat B")
	f.Add(`-Xmx1g "-XX:+DisableAttachMechanism" -XX:-DisableAttachMechanism`)
	f.Fuzz(func(t *testing.T, text string) {
		if !strings.Contains(text, "hunter2") {
			require.NotRegexp(t, "hunter2|\n", Refusal(text+" password=hunter2").Error())
		}
		if strings.Contains(text, "@") || strings.Contains(text, "=") {
			return // It could name a file to read.
		}
		env := []string{"JAVA_TOOL_OPTIONS=" + text} // The command line comes later, and wins.
		require.Error(t, checkFlags(procs.Process{Args: []string{"java", "-XX:+DisableAttachMechanism"}}, env))
		require.NoError(t, checkFlags(procs.Process{Args: []string{"java", "-XX:-DisableAttachMechanism"}}, env))
	})
}
