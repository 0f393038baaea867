package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const noticesName = "THIRD-PARTY-LICENSES"

var licenceFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([.-].*)?$`)

// notices joins the licences of Go and of each module that the packages are built from, as their terms require.
func (r release) notices(p platform, packages []string) ([]byte, error) {
	const format = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}{{end}}{{end}}"
	listed, err := r.goTool(p, "list", append([]string{"-deps", "-f", format}, packages...)...)
	if err != nil {
		return nil, err
	}
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, err
	}
	var all bytes.Buffer
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(listed + "Go\t" + string(goRoot)))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), "\t")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return entry.IsDir() || !licenceFile.MatchString(entry.Name()) })
		if len(entries) == 0 {
			return nil, fmt.Errorf("%s has no licence file in %s, so it cannot be shipped. To fix: use a copy that has one", module, dir)
		}
		for _, entry := range entries {
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			fmt.Fprintf(&all, "==== %s: %s\n\n%s\n", module, entry.Name(), text)
		}
	}
	return all.Bytes(), nil
}
