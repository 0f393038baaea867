package formats

import (
	"debug/elf"
	"errors"
	"io"
)

// checkCore reads the table of a core file, as .NET writes for a dump, and sees that the file holds every segment.
func checkCore(file *io.SectionReader) Verdict {
	core, err := elf.NewFile(file)
	if err != nil || core.Type != elf.ET_CORE || len(core.Progs) == 0 {
		return Judge(errors.New("it is not a whole core file"))
	}
	for _, segment := range core.Progs {
		if segment.Off+segment.Filesz > uint64(file.Size()) {
			return Judge(errors.New("the core file is cut short"))
		}
	}
	return Judge(nil)
}
