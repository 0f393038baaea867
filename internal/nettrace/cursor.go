package nettrace

import (
	"encoding/binary"
	"unicode/utf16"
)

// cursor reads little-endian fields. Past the end it gives zeros and sets failed, so callers check once.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) take(count uint64) []byte {
	if count > uint64(len(c.rest)) {
		c.rest, c.failed = nil, true
		return nil
	}
	taken := c.rest[:count:count]
	c.rest = c.rest[count:]
	return taken
}

func (c *cursor) fixed(size uint64) (value uint64) {
	for i, b := range c.take(size) {
		value |= uint64(b) << (8 * i)
	}
	return value
}

func (c *cursor) uint16() uint16 { return uint16(c.fixed(2)) }
func (c *cursor) uint32() uint32 { return uint32(c.fixed(4)) }
func (c *cursor) uint64() uint64 { return c.fixed(8) }

func (c *cursor) varint() uint64 {
	value, size := binary.Uvarint(c.rest)
	if size <= 0 {
		c.rest, c.failed = nil, true
		return 0
	}
	c.rest = c.rest[size:]
	return value
}

// units reads UTF-16 up to its terminator.
func (c *cursor) units() (units []uint16) {
	for unit := c.uint16(); unit != 0; unit = c.uint16() {
		units = append(units, unit)
	}
	return units
}

func (c *cursor) string() string { return string(utf16.Decode(c.units())) }
