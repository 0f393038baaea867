package dotmemory

import (
	"bufio"
	"io"
	"math"
	"os"
	"regexp"
	"strings"
)

const messagePrefix = "##dotMemory"

// The service messages that we wait for.
const (
	connected      = "connected"
	snapshotSaved  = "snapshot-saved"
	workspaceSaved = "workspace-saved"
)

// message is as lenient as JetBrains' own client: anywhere in a line, in any case. The arguments are not JSON in
// every version, and we need none of them.
var message = regexp.MustCompile(`(?i)` + messagePrefix + `\[\s*"([a-z-]+)"`)

// transcript counts the messages in the tool's output file as that grows.
type transcript struct {
	path   string
	offset int64
	heard  map[string]int
}

func (t *transcript) update() map[string]int {
	if t.heard == nil {
		t.heard = map[string]int{}
	}
	file, err := os.Open(t.path)
	if err != nil {
		return t.heard
	}
	defer file.Close()
	lines := bufio.NewReader(io.NewSectionReader(file, t.offset, math.MaxInt64-t.offset))
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return t.heard // Half a line is read again next time.
		}
		t.offset += int64(len(line))
		if found := message.FindStringSubmatch(line); found != nil {
			t.heard[strings.ToLower(found[1])]++
		}
	}
}
