// Package perffile checks what `perf record -o -` writes: a short header and then records, with no index and no end
// mark. Any whole number of records is therefore a valid file.
package perffile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
)

const (
	// pipeHeader is the magic and the header's own size, from a little-endian machine.
	pipeHeader       = "PERFILE2\x10\x00\x00\x00\x00\x00\x00\x00"
	recordHeaderSize = 8

	recordSample      = 9
	recordAttr        = 64
	recordTracingData = 66
	recordAuxTrace    = 71
	recordCompressed  = 81
	recordCompressed2 = 83
)

var errCutShort = errors.New("its last record is cut short")

// Summary describes the whole records at the start of a file.
type Summary struct {
	// Samples counts a compressed or hardware-trace record as one.
	Samples int
	// WholeBytes is the length that perf can read, or 0 if that would not even name an event.
	WholeBytes int64
}

// Scan reads to the end, or to the first fault. The Summary holds beside an error too.
func Scan(file io.Reader) (summary Summary, err error) {
	reader := bufio.NewReaderSize(file, 1<<16)
	if start, _ := reader.Peek(len(pipeHeader)); string(start) != pipeHeader {
		return summary, errors.New("it is not perf's pipe format")
	}
	skipped, _ := reader.Discard(len(pipeHeader))
	for offset, hasEvent := int64(skipped), false; ; {
		if _, err := reader.Peek(1); errors.Is(err, io.EOF) && hasEvent {
			return summary, nil
		}
		kind, size, err := skipRecord(reader)
		if err != nil {
			return summary, err
		}
		switch offset += size; kind {
		case recordAttr:
			hasEvent = true
		case recordSample, recordAuxTrace, recordCompressed, recordCompressed2:
			summary.Samples++
		}
		if hasEvent {
			summary.WholeBytes = offset
		}
	}
}

func skipRecord(reader *bufio.Reader) (kind uint32, size int64, err error) {
	var start [recordHeaderSize + 8]byte
	peeked, _ := reader.Peek(len(start)) // A short answer is judged below.
	if copy(start[:], peeked) < recordHeaderSize {
		return 0, 0, errCutShort
	}
	kind, size = binary.LittleEndian.Uint32(start[:]), int64(binary.LittleEndian.Uint16(start[6:]))
	var payload uint64 // Two kinds are followed by data that their size leaves out.
	switch kind {
	case recordTracingData:
		payload = (uint64(binary.LittleEndian.Uint32(start[recordHeaderSize:])) + 7) &^ 7
	case recordAuxTrace:
		payload = binary.LittleEndian.Uint64(start[recordHeaderSize:])
	}
	if size < recordHeaderSize || payload > math.MaxInt32 {
		return 0, 0, errors.New("a record has an impossible size")
	}
	size += int64(payload)
	if _, err = reader.Discard(int(size)); errors.Is(err, io.EOF) {
		err = errCutShort
	}
	return kind, size, err
}
