package clr

import "encoding/binary"

// trialAssembly assembles `static void Main() { System.Console.Read(); }`, because a runtime image has no compiler.
// The layout is that of ECMA-335, partition II, chapters 22 to 25.
func trialAssembly() []byte {
	const (
		fileAlignment, sectionAlignment = 0x200, 0x2000
		sectionRVA, cliHeaderSize       = sectionAlignment, 72
		mainToken, readToken            = 0x06000001, 0x0a000001
		tinyHeader, call, pop, ret      = 7<<2 | 2, 0x28, 0x26, 0x2a
		ilOnly                          = 1
	)
	code := append(payload{tinyHeader, call}.uint32(readToken), pop, ret)
	metadata := trialMetadata(sectionRVA + cliHeaderSize)
	section := payload{}.uint32(cliHeaderSize).words(2, 5).uint32(sectionRVA + cliHeaderSize + uint32(len(code))).
		uint32(uint32(len(metadata))).uint32(ilOnly).uint32(mainToken).padTo(cliHeaderSize)
	section = append(append(section, code...), metadata...).padTo(fileAlignment)
	size := uint32(len(section))

	const peOffset, anyCPU, executableWithoutRelocations, pe32, console = 0x80, 0x14c, 0x0103, 0x10b, 3
	const optionalHeaderSize, directories, cliDirectory, readableCode = 224, 16, 14, 0x60000020
	file := payload("MZ").padTo(0x3c).uint32(peOffset).padTo(peOffset)
	file = append(file, "PE\x00\x00"...).words(anyCPU, 1).zeros(12).words(optionalHeaderSize, executableWithoutRelocations)
	file = file.words(pe32, 0).uint32(size).zeros(12).uint32(sectionRVA).uint32(0).uint32(0x400000) // code, and the image's base
	file = file.uint32(sectionAlignment).uint32(fileAlignment).words(4, 0, 0, 0, 4, 0).uint32(0)
	file = file.uint32(sectionRVA+sectionAlignment).uint32(fileAlignment).uint32(0).words(console, 0)
	file = file.uint32(1 << 20).uint32(1 << 12).uint32(1 << 20).uint32(1 << 12).uint32(0) // stack and heap
	file = file.uint32(directories).zeros(8 * cliDirectory).uint32(sectionRVA).uint32(cliHeaderSize).zeros(8)
	file = append(file, ".text\x00\x00\x00"...).uint32(size).uint32(sectionRVA).uint32(size).uint32(fileAlignment).zeros(12).uint32(readableCode)
	return append(file.padTo(fileAlignment), section...)
}

func trialMetadata(mainRVA uint32) payload {
	names, blobs := payload{0}, payload{0}
	name := func(text string) uint16 {
		names = append(names, text+"\x00"...)
		return uint16(len(names) - len(text) - 1)
	}
	signature := func(result byte) uint16 { // Of a static method without parameters.
		blobs = append(blobs, 3, 0, 0, result)
		return uint16(len(blobs) - 4)
	}
	const void, int32Type, publicStatic, sha1 = 0x01, 0x08, 0x16, 0x8004
	const firstAssemblyRef, firstTypeRef = 1<<2 | 2, 1<<3 | 1
	rows := []struct {
		table int
		row   payload
	}{
		{0x00, payload{}.words(0, name("Trial.dll"), 1, 0, 0)},                                     // Module
		{0x01, payload{}.words(firstAssemblyRef, name("Console"), name("System"))},                 // TypeRef
		{0x02, payload{}.uint32(0).words(name("<Module>"), 0, 0, 1, 1)},                            // TypeDef
		{0x06, payload{}.uint32(mainRVA).words(0, publicStatic, name("Main"), signature(void), 1)}, // MethodDef
		{0x0a, payload{}.words(firstTypeRef, name("Read"), signature(int32Type))},                  // MemberRef
		{0x20, payload{}.uint32(sha1).words(1, 0, 0, 0).uint32(0).words(0, name("Trial"), 0)},      // Assembly
		{0x23, payload{}.words(4, 0, 0, 0).uint32(0).words(0, name("System.Console"), 0, 0)},       // AssemblyRef
	}
	var present uint64
	var counts, content payload
	for _, r := range rows {
		present, counts, content = present|1<<r.table, counts.uint32(1), append(content, r.row...)
	}
	tables := append(append(payload{0, 0, 0, 0, 2, 0, 0, 1}.uint64(present).uint64(0), counts...), content...)

	streams := []struct {
		name    string
		content payload
	}{{"#~", tables.zeros(4)}, {"#Strings", names}, {"#GUID", payload("profwrap's trial")}, {"#Blob", blobs}}
	const rootSize = 96
	root := append(payload("BSJB").words(1, 1).uint32(0).uint32(12), "v4.0.30319\x00\x00"...).words(0, uint16(len(streams)))
	var heaps payload
	for _, stream := range streams {
		padded := stream.content.padTo(4)
		root = append(root.uint32(rootSize+uint32(len(heaps))).uint32(uint32(len(padded))), stream.name+"\x00"...).padTo(4)
		heaps = append(heaps, padded...)
	}
	return append(root, heaps...)
}

func (p payload) words(values ...uint16) payload {
	for _, value := range values {
		p = binary.LittleEndian.AppendUint16(p, value)
	}
	return p
}

func (p payload) zeros(count int) payload { return append(p, make([]byte, count)...) }

// padTo fills up to a multiple of size.
func (p payload) padTo(size int) payload { return p.zeros((size - len(p)%size) % size) }
