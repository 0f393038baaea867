package jfr

import (
	"encoding/xml"
	"os"
	"regexp"
	"slices"
)

type jfcConfiguration struct {
	XMLName xml.Name    `xml:"configuration"`
	Version string      `xml:"version,attr"`
	Label   string      `xml:"label,attr"`
	Events  []*jfcEvent `xml:"event"`
}

type jfcEvent struct {
	Name     string       `xml:"name,attr"`
	Settings []jfcSetting `xml:"setting"`
}

type jfcSetting struct {
	Name  string `xml:"name,attr"`
	Value string `xml:",chardata"`
}

var joinedTime = regexp.MustCompile(`^(\d+)(ns|us|ms|s|m|h|d)$`)

// writeSettingsFile writes a .jfc file that the JVM's user can read. Of two values for one setting the later wins.
func writeSettingsFile(path string, settings []eventSetting) error {
	file := jfcConfiguration{Version: "2.0", Label: "profwrap"}
	events := map[string]*jfcEvent{}
	for _, setting := range settings {
		event := events[setting.event]
		if event == nil {
			event = &jfcEvent{Name: setting.event}
			events[setting.event], file.Events = event, append(file.Events, event)
		}
		event.Settings = slices.DeleteFunc(event.Settings, func(s jfcSetting) bool { return s.Name == setting.name })
		// Older JDKs take "5 ms" but not "5ms".
		event.Settings = append(event.Settings, jfcSetting{setting.name, joinedTime.ReplaceAllString(setting.value, "$1 $2")})
	}
	content, err := xml.MarshalIndent(file, "", "  ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(path, content, 0o644); err != nil {
		return err
	}
	return os.Chmod(path, 0o644)
}
