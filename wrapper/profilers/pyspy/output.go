package pyspy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"profwrap/internal/formats"
	"profwrap/wrapper/internal/problem"
	"profwrap/wrapper/profilers"
	"profwrap/wrapper/profilers/internal/tool"
)

// format is a value of py-spy's --format.
type format string

const raw format = "raw"

var extensions = map[format]string{raw: ".folded", "speedscope": ".speedscope.json", "flamegraph": ".svg", "chrometrace": ".json"}

// outputPath names the format, so that salvage does not depend on the settings.
func (f format) outputPath(dir string) string { return filepath.Join(dir, string(f)) }

func cleanedPath(dir string) string { return filepath.Join(dir, "cleaned") }

func (f format) finish(run tool.EndedRun) ([]profilers.File, error) {
	var trouble error
	if run.Status != nil {
		trouble = problem.New(fmt.Errorf("py-spy failed (%w): %s", run.Status, tool.LastWords(tool.RunLog(run.Dir))),
			"check the container's memory limit, and that nothing else signals py-spy; a shorter PROFWRAP_INTERVAL loses less")
	}
	files, err := f.collect(run.Dir, trouble)
	if trouble == nil && err == nil && len(files) == 0 {
		err = problem.New(errors.New("py-spy wrote no file"), "check PROFWRAP_PROFILER_ARGS")
	}
	return files, errors.Join(trouble, err)
}

func salvage(dir string, trouble error) (files []profilers.File, err error) {
	for format := range extensions {
		found, collectErr := format.collect(dir, trouble)
		files, err = append(files, found...), errors.Join(err, collectErr)
	}
	if _, statErr := os.Stat(cleanedPath(dir)); len(files) == 0 && statErr == nil {
		files = append(files, profilers.Profile(cleanedPath(dir), extensions[raw], formats.Judge(trouble)))
	}
	return files, err
}

// collect takes an empty file for an idle app's profile, unless there was trouble.
func (f format) collect(dir string, trouble error) ([]profilers.File, error) {
	path := f.outputPath(dir)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case info.Size() == 0 && trouble != nil:
		return nil, nil //nolint:nilerr // The caller has the trouble, and reports it.
	}
	var verdict formats.Verdict
	if f == raw {
		if verdict, err = cleanFile(path, cleanedPath(dir)); err != nil {
			return nil, err
		}
		path = cleanedPath(dir)
	} else {
		verdict = formats.CheckFile(path)
	}
	if trouble != nil {
		verdict = formats.Judge(trouble)
	}
	return []profilers.File{profilers.Profile(path, extensions[f], verdict)}, nil
}

func cleanFile(from, to string) (formats.Verdict, error) {
	source, err := os.Open(from)
	if err != nil {
		return formats.Verdict{}, err
	}
	defer source.Close()
	counts, fault := readStacks(source)
	if err := counts.writeFile(to); err != nil {
		return formats.Verdict{}, err
	}
	os.Remove(from) // So that salvage does not take it a second time.
	return formats.JudgeProfile(len(counts), fault), nil
}
