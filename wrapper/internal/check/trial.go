package check

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"profwrap/internal/formats"
	"profwrap/wrapper/config"
	"profwrap/wrapper/manifest"
	"profwrap/wrapper/profilers"
	"profwrap/wrapper/profilers/catalog"
	"profwrap/wrapper/recorder"
)

// IdleFlag makes our own file into an app that runs until its stdin ends.
const IdleFlag = "--internal-idle"

const (
	trialLength = time.Second
	trialLimit  = 90 * time.Second
)

// Idle is that app.
func Idle() int {
	_, _ = io.Copy(io.Discard, os.Stdin) // Only its end matters.
	return 0
}

// checkProfilers tries the expected driver. Where auto cannot tell from the command, it tries each driver whose
// runtime the image has.
func (c *checker) checkProfilers(dir string) {
	candidates := catalog.Candidates(c.settings.Profiler.Value)
	if driver, known := recorder.ExpectedDriver(candidates, c.settings, c.command); known {
		candidates = []profilers.Driver{driver}
	}
	var unavailable []error
	for _, driver := range candidates {
		env := profilers.Env{
			Settings: c.settings, Command: c.command, AppEnv: config.AppEnvironment(c.env),
			Dir: filepath.Join(dir, driver.Name), Log: slog.New(slog.DiscardHandler), Progress: func() {},
		}
		app, err := trialApp(driver, env)
		if err != nil {
			unavailable = append(unavailable, err)
			continue
		}
		var found string
		if _, err = driver.New(env); err == nil { // The trial cannot see the faults of the real command.
			found, err = c.runTrial(driver, app, env.Dir)
		}
		c.result(driver.Name, found, err)
	}
	if len(unavailable) == len(candidates) {
		for i, err := range unavailable {
			c.result(candidates[i].Name, "", err)
		}
	}
}

func trialApp(driver profilers.Driver, env profilers.Env) ([]string, error) {
	if err := os.Mkdir(env.Dir, 0o700); err != nil {
		return nil, err
	}
	if driver.TrialApp != nil {
		return driver.TrialApp(env)
	}
	self, err := os.Executable()
	return []string{self, IdleFlag}, err
}

// runTrial is a real run of profwrap, on a stand-in app and into a scratch folder.
func (c *checker) runTrial(driver profilers.Driver, app []string, dir string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), trialLimit)
	defer cancel()
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	trial := exec.CommandContext(ctx, self, append([]string{"--"}, app...)...)
	trial.Cancel = func() error { return trial.Process.Signal(syscall.SIGTERM) }
	trial.WaitDelay = 30 * time.Second
	trial.Env = slices.Clone(c.env)
	for name, value := range map[string]string{
		"PROFILER": driver.Name, "DESTINATION": dir, "OUTPUT": "trial", "SPOOL_DIR": dir, "LOG_FORMAT": "json", "LOG_LEVEL": "info",
		"TARGET": "", "DELAY": "", "DURATION": "", "INTERVAL": "", "STRICT": "", "DUMP_ON": "", "FRACTION": "", "EXECUTORS": "",
	} {
		trial.Env = append(trial.Env, config.Prefix+name+"="+value)
	}
	trial.Env = append(trial.Env, "KUBERNETES_SERVICE_HOST=") // The pod's termination message is not the trial's to write.
	if c.settings.Level.Value == config.LevelOff {
		trial.Env = append(trial.Env, c.settings.Level.Name+"=")
	}
	stdin, inErr := trial.StdinPipe()
	stderr, outErr := trial.StderrPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return "", err
	}
	if err := trial.Start(); err != nil {
		return "", err
	}
	failure := c.followTrial(stderr, func() { stdin.Close() })
	if err := trial.Wait(); failure == nil && err != nil {
		failure = fmt.Errorf("the trial on %s failed: %w", app[0], err)
	}
	if failure != nil {
		return "", failure
	}
	return judgeTrial(filepath.Join(dir, "trial"+manifest.ManifestSuffix))
}

// followTrial ends the app soon after recording has begun or failed, and returns the first error that was logged.
func (c *checker) followTrial(stderr io.Reader, endApp func()) (failure error) {
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		var record struct{ Level, Msg, Logger string }
		switch err := json.Unmarshal(lines.Bytes(), &record); {
		case err != nil || record.Logger != "profwrap":
			fmt.Fprintf(c.out, "        | %s\n", config.Redact(lines.Text()))
		case record.Msg == recorder.RecordingStarted:
			time.AfterFunc(trialLength, endApp)
		case record.Level == slog.LevelError.String() && failure == nil:
			failure = errors.New(record.Msg)
			endApp()
		case record.Level == slog.LevelWarn.String() && strings.Contains(record.Msg, "has no effect with"):
			c.warn("settings", record.Msg)
		}
	}
	return failure
}

func judgeTrial(path string) (string, error) {
	var m manifest.Manifest
	content, err := os.ReadFile(path)
	if err := errors.Join(err, json.Unmarshal(content, &m)); err != nil {
		return "", fmt.Errorf("the trial left no manifest: %w", err)
	}
	if len(m.Files) == 0 {
		return "", fmt.Errorf("the trial recorded nothing: %s", strings.Join(m.Problems, "; "))
	}
	file := m.Files[0]
	found := fmt.Sprintf("a trial gave a %s file of %d bytes", file.State, file.Bytes)
	if file.Note != "" && file.Note != formats.NoSamples { // The stand-in does no work.
		found += " (" + file.Note + ")"
	}
	return found, nil
}
