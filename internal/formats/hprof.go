package formats

import (
	"encoding/binary"
	"errors"
	"io"
)

const hprofMagic = "JAVA PROFILE 1.0."

// checkHPROF hops from record to record of a JVM heap dump. The last must be the dump itself or its end mark.
func checkHPROF(file *io.SectionReader) Verdict {
	const (
		fileHeaderSize        = len(hprofMagic) + len("2\x00") + 4 + 8 // then the size of an id, and a time
		heapDump, heapDumpEnd = 0x0c, 0x2c
	)
	var record struct {
		Tag          byte
		Time, Length uint32
	}
	position := int64(fileHeaderSize)
	for position < file.Size() {
		if binary.Read(io.NewSectionReader(file, position, 9), binary.BigEndian, &record) != nil || record.Tag == 0 {
			break
		}
		position += 9 + int64(record.Length)
	}
	if position != file.Size() || (record.Tag != heapDump && record.Tag != heapDumpEnd) {
		return Judge(errors.New("the heap dump is cut short"))
	}
	return Judge(nil)
}
