package readers

import (
	"bytes"
	"debug/elf"
	"errors"
	"slices"
	"strings"

	"profwrap/internal/jfrfile"
	"profwrap/internal/nettrace"
)

const sniffBytes = 512

var (
	// errCompressed reaches the user only for gzip inside gzip.
	errCompressed = errors.New("it is compressed twice. To fix: unpack it first")
	errForeign    = errors.New("it is not JFR, .nettrace, folded stacks, pprof or perf data")
	errNsys       = errors.New("it is an nsys report: open it in NVIDIA Nsight Systems (nsys-ui), or run `nsys stats` on it")
	errNsysStream = errors.New("it is an unfinished nsys report: convert it with Nsight Systems' QdstrmImporter, and open the result in nsys-ui")
	errDotMemory  = errors.New("it is a dotMemory workspace: open it in JetBrains dotMemory")
)

// foreignExtensions name formats that have no published signature, or a ZIP's.
var foreignExtensions = map[string]error{".nsys-rep": errNsys, ".qdrep": errNsys, ".qdstrm": errNsysStream, ".dmw": errDotMemory}

// detect tells a file's format from its first bytes. The extension only improves a refusal.
func detect(start []byte, extension string) (reader, error) {
	begins := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }
	extension = strings.ToLower(extension)
	switch {
	case begins(string(jfrfile.Magic)):
		return readJFR, nil
	case begins(string(nettrace.Magic)):
		return readNetTrace, nil
	case begins(perfMagic):
		return readPerf, nil
	case begins("\x1f\x8b"):
		return nil, errCompressed
	case begins("NVIDIA Tegra Profiler Report"):
		return nil, errNsys
	case begins("JAVA PROFILE 1."):
		return nil, errors.New("it is a Java heap dump: open it in Eclipse Memory Analyzer or VisualVM")
	case begins(elf.ELFMAG) && len(start) > 17 && elf.Type(start[16]|start[17]) == elf.ET_CORE: // In either byte order.
		return nil, errors.New("it is a core dump: open it with `dotnet-dump analyze`, gdb or lldb")
	case foreignExtensions[extension] != nil:
		return nil, foreignExtensions[extension]
	case begins("PK\x03\x04"):
		return nil, errors.New("it is a ZIP archive: unpack it, or open it in JetBrains dotMemory if it is a workspace")
	case len(start) == 0 && extension != ".folded" && extension != ".collapsed": // Only there is it an idle segment.
		return nil, errors.New("it is empty")
	case begins("\xff\xfe"), begins("\xfe\xff"), !slices.ContainsFunc(start, isControl):
		return readFolded, nil
	case startsLikePprof(start[0]):
		return readPprof, nil
	}
	return nil, errForeign
}

func isControl(b byte) bool { return b < ' ' && b != '\t' && b != '\n' && b != '\r' }
