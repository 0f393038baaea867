package config

import (
	"strconv"
	"strings"
)

// DumpReason is an occasion for a heap dump.
type DumpReason string

// The occasions.
const (
	DumpOnMemory DumpReason = "memory"
	DumpOnOOM    DumpReason = "oom"
	DumpOnRemote DumpReason = "remote"
)

func parseDumpReasons(text string) (map[DumpReason]bool, error) {
	reasons := map[DumpReason]bool{}
	for _, word := range splitList(text) {
		if word == "none" || word == "off" {
			continue
		}
		reason, err := keywordParser(string(DumpOnMemory), string(DumpOnOOM), string(DumpOnRemote))(word)
		if err != nil {
			return nil, err
		}
		reasons[DumpReason(reason)] = true
	}
	return reasons, nil
}

func splitList(text string) []string {
	return strings.FieldsFunc(keyword(text), func(r rune) bool { return strings.ContainsRune(",; \t\r\n", r) })
}

// parseMemoryTrigger gives 0 for off. A number above 1 can only be a percentage.
func parseMemoryTrigger(text string) (float64, error) {
	word := keyword(text)
	if word == "off" || word == "none" {
		return 0, nil
	}
	if number, err := strconv.ParseFloat(word, 64); err == nil && number > 1 {
		word += "%"
	}
	return parseShare(word)
}
