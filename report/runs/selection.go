package runs

import (
	"path"
	"slices"
	"time"

	"profwrap/wrapper/control"
	"profwrap/wrapper/executors"
	"profwrap/wrapper/manifest"
)

// maxClaimDelay is how far the time of start.json may be from the start for the objects' times to be believed.
const maxClaimDelay = 2 * time.Minute

// Selection picks runs. Its zero value picks all.
type Selection struct {
	Since, Until time.Time
	Executors    *executors.Set
	// Host is names or globs, separated by commas.
	Host string
}

// HasHost ignores case, as DNS does.
func (s Selection) HasHost(host string) bool {
	return control.HasHost(s.Host, host)
}

func (s Selection) has(run Run) bool {
	return s.HasHost(run.Start.Host) && (s.Executors == nil || s.Executors.Has(run.executorID())) && s.overlaps(run.Start.Started, run.Ended)
}

func (s Selection) overlaps(from, to time.Time) bool {
	return !to.Before(s.Since) && (s.Until.IsZero() || !from.After(s.Until))
}

// trim drops the segments outside the window. A segment lasts from the upload of the one before it to its own.
func (s Selection) trim(run Run) []File {
	// A copy of a run has the times of the copying.
	if run.startRecord == nil || run.startRecord.modified.Sub(run.Start.Started).Abs() > maxClaimDelay {
		return run.Files
	}
	series := map[string][]File{} // One cut may give a file of each of several formats.
	for _, file := range run.Files {
		if file.Kind == manifest.KindProfile {
			series[path.Ext(file.Name)] = append(series[path.Ext(file.Name)], file)
		}
	}
	outside := map[string]bool{}
	for _, segments := range series {
		from, undated := run.Start.Started, 0
		for i, segment := range segments {
			isLast := i == len(segments)-1
			if segment.object == nil && !isLast {
				continue // A lost one shares the span of the next.
			}
			to := run.Ended
			if !isLast {
				to = segment.object.modified
			}
			if to.Before(from) && !isLast {
				return run.Files
			}
			for ; undated <= i; undated++ {
				outside[segments[undated].Name] = !s.overlaps(from, to)
			}
			from = to
		}
	}
	return slices.DeleteFunc(run.Files, func(file File) bool { return outside[file.Name] })
}
