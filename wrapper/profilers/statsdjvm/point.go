package statsdjvm

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const tracePrefix = "cpu.trace."

var (
	unescaper  = strings.NewReplacer(`\ `, " ", `\,`, ",", `\=`, "=")
	lineSuffix = regexp.MustCompile(`-(-?\d+)$`)

	errMalformed = errors.New("a report of the agent's was malformed")
)

// point is a stack, root first, and how often the agent saw it since its last report.
type point struct {
	frames []frame
	count  uint32
}

type frame struct {
	method string
	// line is negative for a native method, or where the class has no line numbers.
	line int
}

// parsePoint reads the one shape of InfluxDB's line protocol that the agent sends:
//
//	cpu.trace.<leaf>...<root>[,tag=value...] value=<count> <time>
//
// Any other measurement, such as a memory gauge, gives no frames.
func parsePoint(text string) (point, error) {
	trace, isTrace := strings.CutPrefix(text, tracePrefix)
	if !isTrace {
		return point{}, nil
	}
	const field = " value="
	at := strings.LastIndex(trace, field)
	if at < 0 {
		return point{}, errMalformed
	}
	value, _, _ := strings.Cut(trace[at+len(field):], " ")
	// Versions of the client write 3, 3i or 3.0.
	count, err := strconv.ParseFloat(strings.TrimSuffix(value, "i"), 64)
	if err != nil || count < 1 || count > math.MaxUint32 || count != math.Trunc(count) {
		return point{}, errMalformed
	}
	p := point{count: uint32(count)}
	for _, name := range slices.Backward(strings.Split(withoutTags(trace[:at]), ".")) {
		match := lineSuffix.FindStringSubmatch(name)
		if match == nil || strings.ContainsAny(name, ";\n") {
			return point{}, errMalformed
		}
		line, _ := strconv.Atoi(match[1]) // Only its sign and digits are used.
		method := unescaper.Replace(strings.TrimSuffix(name, match[0]))
		p.frames = append(p.frames, frame{strings.ReplaceAll(method, "-", "."), line})
	}
	return p, nil
}

func withoutTags(key string) string {
	for i := range len(key) {
		if key[i] == ',' && (i == 0 || key[i-1] != '\\') {
			return key[:i]
		}
	}
	return key
}

// folded is the point as a line of folded stacks.
func (p point) folded(withLines bool) string {
	names := make([]string, len(p.frames))
	for i, frame := range p.frames {
		if names[i] = frame.method; withLines && frame.line > 0 {
			names[i] += ":" + strconv.Itoa(frame.line)
		}
	}
	return strings.Join(names, ";") + " " + strconv.FormatUint(uint64(p.count), 10) + "\n"
}
