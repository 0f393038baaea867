package clr

import (
	"bytes"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"profwrap/wrapper/internal/procs"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line may choose another.
	os.Exit(m.Run())
}

func TestIsDotnetTellsAppsFromTheSDK(t *testing.T) {
	for line, want := range map[string]bool{
		"dotnet app.dll":                         true,
		"/usr/bin/dotnet /app/App.DLL build":     true,
		"dotnet exec --depsfile a.json a.dll":    true,
		"dotnet --roll-forward Major /sdk/a.dll": true,
		"dotnet":                                 false,
		"dotnet --info":                          false,
		"dotnet run":                             false,
		"dotnet test tests.dll":                  false,
		"dotnet /usr/share/dotnet/sdk/8.0.100/MSBuild.dll a.dll": false,
		"mono app.exe": false,
		"":             false,
	} {
		assert.Equal(t, want, IsDotnet(procs.Process{Args: strings.Fields(line)}), line)
	}
}

func TestAnAnswerIsReadToItsEndAndNoFurther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content, stream := rapid.SliceOf(rapid.Byte()).Draw(t, "content"), rapid.String().Draw(t, "stream")
		id := rapid.SampledFrom([]byte{0x00, 0xff}).Draw(t, "id")
		message := append(append(payload(magic).words(uint16(headerSize+len(content))), 0xff, id, 0, 0), content...)

		input := bytes.NewBufferString(string(message) + stream)
		answer, err := readAnswer(input)
		require.Equal(t, stream, input.String())
		if id == 0 {
			require.NoError(t, err)
			require.Equal(t, string(content), string(answer))
		} else {
			require.ErrorAs(t, err, new(refusal))
		}
		_, err = readAnswer(bytes.NewReader(message[:rapid.IntRange(0, len(message)-1).Draw(t, "cut")]))
		require.Error(t, err)
	})
}
