package runs

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	day    = 24 * time.Hour
	maxAge = 100 * 365 * day
)

var (
	ageTerm  = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-z]+)[ ,]*`)
	ageUnits = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second, "m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour, "d": day, "day": day, "w": 7 * day, "week": 7 * day,
	}

	dateLayouts  = []string{"2006-1-2", "2006/1/2", "20060102"}
	clockLayouts = []string{"15:04:05", "15:04", "150405"}
	zoneLayouts  = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700"}

	errNoTime = errors.New("is neither an age nor a time")
)

// ParseTime reads an age, a time or a day. The two results differ only for a day: they are its first and last moments.
// A time without a zone is in now's.
func ParseTime(text string, now time.Time) (first, last time.Time, err error) {
	text = strings.ToLower(strings.Join(strings.Fields(strings.Trim(text, ` "'`)), " "))
	switch text {
	case "now":
		return now, now, nil
	case "today":
		text = now.Format(time.DateOnly)
	case "yesterday":
		text = now.AddDate(0, 0, -1).Format(time.DateOnly)
	}
	if age, ok := parseAge(text); ok {
		return now.Add(-age), now.Add(-age), nil
	}
	for _, layout := range dateLayouts {
		if midnight, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return midnight, midnight.AddDate(0, 0, 1).Add(-time.Nanosecond), nil
		}
	}
	if strings.Index(text, ":") == 1 || strings.Index(text, ":") == 2 {
		text = now.Format(time.DateOnly) + " " + text
	}
	moment, err := parseMoment(text, now.Location())
	return moment, moment, err
}

func parseAge(text string) (age time.Duration, ok bool) {
	text = strings.TrimSuffix(strings.TrimPrefix(text, "-"), " ago")
	for ok = text != ""; text != ""; {
		term := ageTerm.FindStringSubmatch(text)
		if term == nil || term[2] == "ms" { // Which is no plural of m.
			return 0, false
		}
		unit, known := ageUnits[term[2]]
		if !known {
			unit, known = ageUnits[strings.TrimSuffix(term[2], "s")]
		}
		count, err := strconv.ParseFloat(term[1], 64)
		if !known || err != nil || count*float64(unit) > float64(maxAge-age) {
			return 0, false
		}
		age, text = age+time.Duration(count*float64(unit)), text[len(term[0]):]
	}
	return age, ok
}

func parseMoment(text string, zone *time.Location) (time.Time, error) {
	text = strings.NewReplacer(" UTC", "Z", "UTC", "Z", " GMT", "Z", "T", " ").Replace(strings.ToUpper(text))
	for _, date := range dateLayouts {
		for _, clock := range clockLayouts {
			for _, offset := range zoneLayouts {
				if moment, err := time.ParseInLocation(date+" "+clock+offset, text, zone); err == nil {
					return moment, nil
				}
			}
		}
	}
	return time.Time{}, errNoTime
}
