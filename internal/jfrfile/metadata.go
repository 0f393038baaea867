package jfrfile

import (
	"io"
	"strconv"
)

const (
	metadataEventType  = 0
	constantsEventType = 1
	maxMetadataBytes   = 16 << 20
	maxMetadataDepth   = 16
)

type class struct {
	name   string
	fields []field
}

type field struct {
	class           int64
	inPool, isArray bool
}

// readClasses reads the metadata event at start: a table of strings, then a tree of elements that refer to it.
func readClasses(file io.ReaderAt, start, chunkEnd int64) (map[int64]*class, error) {
	d := newDecoder(file, start, min(chunkEnd, start+maxMetadataBytes))
	d.integer() // size
	if d.integer() != metadataEventType {
		d.fail(errDamaged)
	}
	d.integer() // start time
	d.integer() // duration
	d.integer() // id
	tree := metadataTree{decoder: d, classes: map[int64]*class{}}
	for n := d.count(); n > 0 && d.err == nil; n-- {
		text, _ := d.text()
		tree.strings = append(tree.strings, text)
	}
	tree.element(nil, 0)
	return tree.classes, d.err
}

type metadataTree struct {
	*decoder
	strings []string
	classes map[int64]*class
}

func (t *metadataTree) reference() string {
	index := t.integer()
	if index < 0 || index >= int64(len(t.strings)) {
		t.fail(errDamaged)
		return ""
	}
	return t.strings[index]
}

func (t *metadataTree) element(parent *class, depth int) {
	if depth > maxMetadataDepth {
		t.fail(errDamaged)
		return
	}
	kind := t.reference()
	attributes := map[string]string{}
	for n := t.count(); n > 0 && t.err == nil; n-- {
		key := t.reference()
		attributes[key] = t.reference()
	}
	var self *class
	switch {
	case kind == "class":
		id, _ := strconv.ParseInt(attributes["id"], 10, 64)
		self = &class{name: attributes["name"]}
		t.classes[id] = self
	case kind == "field" && parent != nil:
		id, _ := strconv.ParseInt(attributes["class"], 10, 64)
		parent.fields = append(parent.fields, field{class: id, inPool: attributes["constantPool"] == "true", isArray: attributes["dimension"] == "1"})
	}
	for n := t.count(); n > 0 && t.err == nil; n-- {
		t.element(self, depth+1)
	}
}
