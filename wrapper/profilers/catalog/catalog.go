// Package catalog is the table of profilers.
package catalog

import (
	"profwrap/wrapper/config"
	"profwrap/wrapper/profilers"
	"profwrap/wrapper/profilers/asyncprofiler"
	"profwrap/wrapper/profilers/custom"
	"profwrap/wrapper/profilers/dotmemory"
	"profwrap/wrapper/profilers/dotnet"
	"profwrap/wrapper/profilers/jfr"
	"profwrap/wrapper/profilers/nsys"
	"profwrap/wrapper/profilers/perf"
	"profwrap/wrapper/profilers/pyspy"
	"profwrap/wrapper/profilers/statsdjvm"
)

// drivers are in the order in which auto asks them about a process.
var drivers = []profilers.Driver{
	jfr.Driver,
	asyncprofiler.Driver,
	nsys.Driver,
	dotnet.Driver,
	dotmemory.Driver,
	statsdjvm.Driver,
	perf.Driver,
	pyspy.Driver,
	custom.Driver,
}

// Names are the values of PROFWRAP_PROFILER that name a tool.
func Names() []string {
	var names []string
	for _, driver := range drivers {
		names = append(names, driver.Name)
	}
	return names
}

// Candidates are the drivers that a value of PROFWRAP_PROFILER stands for: one, several for auto, or none.
func Candidates(name string) []profilers.Driver {
	var found []profilers.Driver
	for _, driver := range drivers {
		if driver.Name == name || (driver.Auto && name == config.ProfilerAuto) {
			found = append(found, driver)
		}
	}
	return found
}

// WrapsApp says whether the app must wait to be launched under the profiler. Those that auto picks never wrap.
func WrapsApp(settings *config.Settings) bool {
	candidates := Candidates(settings.Profiler.Value)
	return len(candidates) == 1 && candidates[0].TraitsFor(settings).WrapsApp
}
