package nsys

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"profwrap/internal/formats"
	"profwrap/wrapper/profilers"
)

// A report is a run of sections, a table of them as a protobuf message, the table's offset, and an end mark.
const (
	endMark      = "U3w[END]"
	trailerBytes = 8 + len(endMark)
	maxTable     = 16 << 20
)

// extensions are the report's, the report's before 2021.4, and the raw stream's, which is all that nsys leaves when
// it cannot run its importer.
var extensions = []string{".nsys-rep", ".qdrep", ".qdstrm"}

var (
	errCutShort = errors.New("it is cut short")
	errBadTable = errors.New("its table of sections is damaged")
)

// reportsIn leaves out empty files, which nsys makes to reserve a name.
func reportsIn(dir string) []profilers.File {
	entries, _ := os.ReadDir(dir) // No folder, no reports.
	// By length first, so that the report of a tenth capture range follows the ninth's.
	slices.SortStableFunc(entries, func(a, b os.DirEntry) int { return cmp.Compare(len(a.Name()), len(b.Name())) })
	var files []profilers.File
	for _, entry := range entries {
		path, extension := filepath.Join(dir, entry.Name()), filepath.Ext(entry.Name())
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.Size() > 0 && slices.Contains(extensions, extension) {
			files = append(files, profilers.Profile(path, extension, formats.Judge(checkFile(path, info.Size()))))
		}
	}
	return files
}

func checkFile(path string, size int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return checkReport(file, size)
}

// checkReport reads the table, which is written last, and sees that each section lies before it.
func checkReport(file io.ReaderAt, size int64) error {
	trailer := make([]byte, trailerBytes)
	tableEnd := size - int64(trailerBytes)
	if _, err := file.ReadAt(trailer, tableEnd); err != nil || string(trailer[8:]) != endMark {
		return errCutShort
	}
	tableStart := binary.LittleEndian.Uint64(trailer)
	if tableStart >= uint64(tableEnd) || uint64(tableEnd)-tableStart > maxTable {
		return errBadTable
	}
	table := make([]byte, uint64(tableEnd)-tableStart)
	if _, err := file.ReadAt(table, int64(tableStart)); err != nil {
		return err
	}
	for len(table) > 0 {
		_, kind, tagBytes := protowire.ConsumeTag(table)
		if tagBytes < 0 || kind != protowire.BytesType {
			return errBadTable
		}
		section, length := protowire.ConsumeBytes(table[tagBytes:])
		if length < 0 || !endsBy(section, tableStart) {
			return errBadTable
		}
		table = table[tagBytes+length:]
	}
	return nil
}

// endsBy says whether an entry of the table is well formed, and its section ends by limit.
func endsBy(entry []byte, limit uint64) bool {
	const offsetField, sizeField = 2, 3
	for len(entry) > 0 {
		field, kind, length := protowire.ConsumeField(entry)
		if length < 0 {
			return false
		}
		if kind == protowire.VarintType && (field == offsetField || field == sizeField) {
			_, _, tagBytes := protowire.ConsumeTag(entry)
			value, _ := protowire.ConsumeVarint(entry[tagBytes:])
			if value > limit {
				return false
			}
			limit -= value
		}
		entry = entry[length:]
	}
	return true
}
