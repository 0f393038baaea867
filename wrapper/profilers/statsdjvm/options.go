package statsdjvm

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"profwrap/wrapper/config"
	"profwrap/wrapper/internal/problem"
)

const (
	sampler        = "CPUTracingProfiler"
	influxReporter = "InfluxDBReporter"
)

var (
	// serverOptions mean something only beside "server".
	serverOptions = []string{"port", "reporter", "database", "username", "password"}
	otherOptions  = []string{"server", "prefix", "tagMapping", "profilers", "packageWhitelist", "packageBlacklist", "httpServerEnabled", "httpPort"}
)

// options is PROFILER_ARGS, written as for -javaagent. It is checked here because the agent ignores an unknown option,
// and answers a bad one with a stack trace on the app's stderr.
type options map[string]string

// parseOptions quotes no value, and nothing that follows a password: that may be its second half.
func parseOptions(text string) (options, error) {
	o := options{}
	var unknown string
	for i, option := range strings.Split(config.Unquote(text), ",") {
		key, value, _ := strings.Cut(strings.TrimSpace(option), "=")
		name := fmt.Sprintf("option %d", i+1)
		if o["password"] == "" && value != "" {
			name = strconv.Quote(key)
		}
		switch {
		case key == "" && value == "":
			continue
		case key == "" || value == "" || strings.Contains(value, "="):
			return nil, badOptions(name+" is not of the form name=value", "separate options with commas; no value can hold a comma or =")
		case unknown == "" && !slices.Contains(serverOptions, key) && !slices.Contains(otherOptions, key):
			unknown = name
		}
		o[key] = value
	}
	if hasOwnClasses := strings.Contains(o["reporter"]+o["profilers"], "."); unknown != "" && !hasOwnClasses {
		return nil, badOptions(unknown+" is not known to statsd-jvm-profiler", "use "+strings.Join(slices.Concat(otherOptions, serverOptions), ", "))
	}
	if o.namesServer() && o["database"] != "" && o["reporter"] == "" {
		o["reporter"] = influxReporter
	}
	return o, o.check()
}

func (o options) check() error {
	if strings.EqualFold(o["httpServerEnabled"], "true") {
		return badOptions("httpServerEnabled would open a port that asks for no password", "remove it")
	}
	if !o.namesServer() {
		for _, key := range serverOptions {
			if o[key] != "" && (key != "reporter" || o[key] != influxReporter) {
				return badOptions(key+" is given without server", "name your server too, or remove it to have the profile uploaded")
			}
		}
		return nil
	}
	if _, err := strconv.ParseUint(o["port"], 10, 16); err != nil {
		return badOptions("server needs a port number", "add one, such as port=8086")
	}
	if o["reporter"] == influxReporter && (o["database"] == "" || o["username"] == "" || o["password"] == "") {
		return badOptions("an InfluxDB server needs database, username and password", "give all three")
	}
	return nil
}

func badOptions(cause, remedy string) error {
	return problem.New(errors.New("PROFWRAP_PROFILER_ARGS: "+cause), remedy)
}

func (o options) namesServer() bool { return o["server"] != "" }

func (o options) reportingTo(address netip.AddrPort, password string) options {
	ours := options{
		"server": address.Addr().String(), "port": strconv.Itoa(int(address.Port())), "reporter": influxReporter,
		"database": "profwrap", "username": "profwrap", "password": password, "profilers": sampler,
	}
	maps.Copy(ours, o)
	return ours
}

// forAgent holds the password.
func (o options) forAgent() string {
	pairs := []string{"httpServerEnabled=false"}
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if key != "httpServerEnabled" {
			pairs = append(pairs, key+"="+o[key])
		}
	}
	return strings.Join(pairs, ",")
}
