// Package durations reads lengths of time as people type them.
package durations

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	day = 24 * time.Hour
	// Max is the longest that Parse takes.
	Max = 10 * 365 * day
	// Remedy goes with any error from Parse.
	Remedy = "write it like 30s, 5m or 1h30m; a bare number is seconds"
)

var (
	term  = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)\s*([a-z]*)[\s,]*`)
	units = map[string]time.Duration{
		"ms": time.Millisecond,
		"s":  time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day, "w": 7 * day, "week": 7 * day, "weeks": 7 * day,
	}
	errInvalid = errors.New("not a duration")
)

// Parse reads 90, 90s, 1m30s or "5 min". A bare number is seconds.
func Parse(text string) (time.Duration, error) {
	whole := strings.ToLower(strings.TrimSpace(text))
	var total float64
	for rest := whole; ; {
		match := term.FindStringSubmatch(rest)
		if match == nil {
			return 0, errInvalid
		}
		unit, known := units[match[2]]
		if match[1] == whole {
			unit, known = time.Second, true
		}
		count, err := strconv.ParseFloat(match[1], 64)
		if !known || err != nil {
			return 0, errInvalid
		}
		total += count * float64(unit)
		if rest = rest[len(match[0]):]; rest == "" {
			break
		}
	}
	if total > float64(Max) {
		return 0, errors.New("longer than the limit of ten years")
	}
	return time.Duration(total + 0.5), nil
}
