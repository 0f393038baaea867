// Package ctl is `profwrap ctl`, and the socket on which the recorder answers it: one JSON order, and one reply.
package ctl

import (
	"time"

	"profwrap/wrapper/config"
)

// Verb is what an order asks for.
type Verb string

// The verbs.
const (
	Status   Verb = "status"
	Start    Verb = "start"
	Stop     Verb = "stop"
	Snapshot Verb = "snapshot"
	Dump     Verb = "dump"
	SetLevel Verb = "level"
)

// Order is a command to the recorder.
type Order struct {
	Verb  Verb         `json:"verb"`
	Level config.Level `json:"level,omitempty"`
	// For, unless zero, is how long a change of level lasts.
	For time.Duration `json:"for,omitempty"`
}

// Reply comes when the order is carried out, and what it made is in the store.
type Reply struct {
	State    State    `json:"state"`
	Uploaded []string `json:"uploaded,omitempty"`
	// Note is worth telling the user, though the order succeeded.
	Note  string `json:"note,omitempty"`
	Error string `json:"error,omitempty"`
}

// State is what `status --json` prints.
type State struct {
	Level           config.Level `json:"level"`
	LevelUntil      *time.Time   `json:"level_until"`
	ConfiguredLevel config.Level `json:"configured_level"`
	Recording       bool         `json:"recording"`
	Profiler        string       `json:"profiler"`
	Target          *Target      `json:"target"`
	// Run is the URL that the names of the run's objects start with.
	Run        string `json:"run"`
	Spool      Spool  `json:"spool"`
	LastUpload *Event `json:"last_upload"`
	LastError  *Event `json:"last_error"`
}

// Target is the process that is profiled. Its arguments may hold secrets, and so are left out.
type Target struct {
	PID     int    `json:"pid"`
	Program string `json:"program"`
}

// Spool counts the files that wait for their upload.
type Spool struct {
	Path       string `json:"path"`
	Files      int    `json:"files"`
	Bytes      int64  `json:"bytes"`
	LimitBytes int64  `json:"limit_bytes"`
}

// Event is an upload's URL or an error's text.
type Event struct {
	Time time.Time `json:"time"`
	Text string    `json:"text"`
}
