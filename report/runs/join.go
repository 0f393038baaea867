package runs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"profwrap/internal/jfrfile"
	"profwrap/wrapper/manifest"
)

// joiner keeps a run's joined file up to date. JFR chunks are complete in themselves, so joining is concatenation.
type joiner struct {
	*downloader
	run string
	// isSpaced is false for the JDK's own segments, whose ids hold for the life of the JVM.
	isSpaced bool

	partsMutex sync.Mutex
	parts      map[string]part
	isStale    bool
}

// part is a segment that is in the folder: in a file of its own, or in the joined one.
type part struct {
	segment
	file   string
	offset int64
}

// openJoined finds the segments that an earlier download joined, and that are still sound.
func (d *downloader) openJoined(ctx context.Context, run, profiler string) *joiner {
	j := &joiner{downloader: d, run: run, isSpaced: profiler != "jfr" && profiler != "auto", parts: map[string]part{}}
	info, err := d.root.Stat(run + joinedSuffix)
	if err != nil {
		return j
	}
	j.isStale = true
	if record, err := d.root.Stat(run + indexSuffix); err != nil || !record.Mode().IsRegular() || record.Size() > maxRecordBytes {
		return j
	}
	content, _ := d.root.ReadFile(run + indexSuffix) // Then it does not decode.
	known, err := decodeRecord[index](content)
	if err != nil || known.check(baseOf(run), info.Size()) != nil {
		return j
	}
	var offset int64
	for _, s := range known.Segments {
		offset += s.Gap
		p := part{s, run + joinedSuffix, offset}
		if sum, err := j.copyPart(ctx, io.Discard, p); err == nil && sum == s.CRC32C {
			j.parts[s.Name] = p
		}
		offset += s.Bytes
	}
	j.isStale = len(j.parts) < len(known.Segments)
	return j
}

func (j *joiner) has(file File) bool {
	j.partsMutex.Lock()
	defer j.partsMutex.Unlock()
	p, isJoined := j.parts[file.Name]
	return isJoined && p.Bytes == file.object.bytes && (file.CRC32C == "" || strings.EqualFold(file.CRC32C, p.CRC32C))
}

// offer takes a segment that lies in the folder, unless it would keep readers from all that follows it.
func (j *joiner) offer(file File) {
	name := folderOf(j.run) + file.Name
	if !isSegmentName(baseOf(j.run), file.Name) || file.Name == baseOf(j.run) { // The latter is a foreign file.
		return
	}
	content, err := j.root.Open(name)
	if err == nil {
		defer content.Close()
		_, err = jfrfile.Scan(content, file.object.bytes)
	}
	if err != nil {
		j.note(fmt.Sprintf("%s is not joined to others, since it is no sound JFR file: %s", name, err))
		return
	}
	j.partsMutex.Lock()
	defer j.partsMutex.Unlock()
	j.parts[file.Name] = part{segment: segment{Name: file.Name, Bytes: file.object.bytes, Uploaded: file.object.modified}, file: name}
}

// finish removes a segment's own file only once the joined file and its index are in place.
func (j *joiner) finish(ctx context.Context) error {
	name := j.run + joinedSuffix
	parts := slices.SortedFunc(maps.Values(j.parts), func(a, b part) int { return compareNames(baseOf(j.run), a.Name, b.Name) })
	loose := slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return p.file == name })
	if len(parts) == 0 || len(parts) == 1 && len(loose) == 1 && !j.isStale {
		return nil
	}
	if len(loose) > 0 || j.isStale {
		if err := j.write(ctx, parts); err != nil {
			return err
		}
	}
	for _, p := range loose {
		j.discard(p.file)
	}
	j.update(func(o *Outcome) { o.Joined = append(o.Joined, name) })
	return nil
}

func (j *joiner) write(ctx context.Context, parts []part) error {
	record := index{Format: manifest.Format}
	joined, err := j.writeBeside(j.run, func(to *os.File) (err error) {
		for i, p := range parts {
			if p.Gap = 0; i > 0 && j.isSpaced {
				if p.Gap, err = j.writeSpacer(to, p); err != nil {
					return err
				}
			}
			if p.CRC32C, err = j.copyPart(ctx, to, p); err != nil {
				return err
			}
			record.Segments = append(record.Segments, p.segment)
		}
		return to.Sync()
	})
	if err != nil {
		return err
	}
	defer j.discard(joined)
	indexFile, err := j.writeBeside(j.run, func(to *os.File) error {
		encoder := json.NewEncoder(to)
		encoder.SetIndent("", "  ")
		return errors.Join(encoder.Encode(record), to.Sync())
	})
	if err != nil {
		return err
	}
	defer j.discard(indexFile)
	if err := j.root.Rename(joined, j.run+joinedSuffix); err != nil {
		return fmt.Errorf("%w. To fix: close the program that has it open", err)
	}
	return j.root.Rename(indexFile, j.run+indexSuffix)
}

func (j *joiner) writeSpacer(to io.Writer, next part) (bytes int64, err error) {
	from, err := j.root.Open(next.file)
	if err != nil {
		return 0, err
	}
	defer from.Close()
	spacer, err := spacerBefore(io.NewSectionReader(from, next.offset, next.Bytes))
	if err != nil {
		return 0, err
	}
	n, err := to.Write(spacer)
	return int64(n), err
}

func (j *joiner) copyPart(ctx context.Context, to io.Writer, p part) (sum string, err error) {
	from, err := j.root.Open(p.file)
	if err != nil {
		return "", err
	}
	defer from.Close()
	return copySummed(to, observed{ctx, io.NewSectionReader(from, p.offset, p.Bytes), func(int) {}})
}
