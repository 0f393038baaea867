package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"profwrap/wrapper/internal/problem"
	"profwrap/wrapper/manifest"
)

// Driver is the executor id of a Spark driver.
const Driver = "driver"

// SparkOf reads the ids that Spark gives its pods. It is nil outside Spark.
func SparkOf(getenv func(string) string) *manifest.Spark {
	spark := manifest.Spark{ApplicationID: getenv("SPARK_APPLICATION_ID"), ExecutorID: getenv("SPARK_EXECUTOR_ID")}
	if spark.ApplicationID == "" {
		return nil
	}
	if spark.ExecutorID == "" {
		spark.ExecutorID = Driver
	}
	return &spark
}

func defaultNameFor(spark *manifest.Spark) string {
	switch {
	case spark == nil:
		return defaultName
	case spark.ExecutorID == Driver:
		return "%q{SPARK_APPLICATION_ID}/driver_%h_%t"
	}
	return "%q{SPARK_APPLICATION_ID}/exec-%q{SPARK_EXECUTOR_ID}_%h_%t"
}

// Picks says whether EXECUTORS or FRACTION lets this container record. The answer never changes for the same ids.
func (s *Settings) Picks(host string, getenv func(string) string) bool {
	id := getenv("SPARK_EXECUTOR_ID")
	if s.Executors.IsSet() {
		return s.Executors.Value.Has(cmp.Or(id, Driver))
	}
	fraction := s.Fraction.Value
	if number, err := strconv.Atoi(id); err == nil && number > 0 {
		// Spark counts from 1. This spreads the picks evenly, and always takes the first, so a small job has one.
		const slack = 1e-9 // 10 × 0.3 must be 3.
		return math.Ceil(float64(number)*fraction-slack) > math.Ceil(float64(number-1)*fraction-slack)
	}
	if id == "" && (getenv("SPARK_APPLICATION_ID") != "" || getenv("SPARK_DRIVER_BIND_ADDRESS") != "") {
		return fraction > 0 // A job has one driver, and its variables are set apart from the executors'.
	}
	digest := sha256.Sum256([]byte(host + id))
	return float64(binary.BigEndian.Uint32(digest[:])) < fraction*(1<<32)
}

// parseShare reads 0.25 or 25%.
func parseShare(text string) (float64, error) {
	number, isPercent := strings.CutSuffix(Unquote(text), "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if isPercent {
		share /= 100
	}
	if err != nil || !(share >= 0 && share <= 1) {
		return 0, problem.New(errors.New("not a share from 0 to 1"), "write it like 0.25 or 25%")
	}
	return share, nil
}

// Executors is a set of Spark executor ids.
type Executors struct {
	driver bool
	ranges [][2]int
}

var (
	rangeDash    = regexp.MustCompile(`\s*(-|–|\.\.)\s*`)
	executorTerm = regexp.MustCompile(`^(\d{1,9})(-(\d{0,9}))?$`)
)

// ParseExecutors reads a list such as driver,1,4-7. A range may have no end.
func ParseExecutors(text string) (Executors, error) {
	var set Executors
	for _, term := range splitList(rangeDash.ReplaceAllString(text, "-")) {
		match := executorTerm.FindStringSubmatch(term)
		switch {
		case term == Driver:
			set.driver = true
			continue
		case term == "all":
			set.driver, set.ranges = true, append(set.ranges, [2]int{0, math.MaxInt})
			continue
		case match == nil:
			return set, problem.New(fmt.Errorf("%q is no executor id or range", term), "write a list like driver,1,4-7")
		}
		first, _ := strconv.Atoi(match[1])
		last := first
		if match[2] != "" {
			last, _ = strconv.Atoi(cmp.Or(match[3], strconv.Itoa(math.MaxInt)))
		}
		if last < first {
			return set, problem.New(fmt.Errorf("the range %s is empty", term), "put the lower id first")
		}
		set.ranges = append(set.ranges, [2]int{first, last})
	}
	if !set.driver && len(set.ranges) == 0 {
		return set, problem.New(errors.New("names no executor"), "write a list like driver,1,4-7")
	}
	return set, nil
}

// Has takes a number or "driver".
func (e Executors) Has(id string) bool {
	number, err := strconv.Atoi(id)
	if err != nil {
		return e.driver && id == Driver
	}
	return slices.ContainsFunc(e.ranges, func(bounds [2]int) bool { return bounds[0] <= number && number <= bounds[1] })
}
