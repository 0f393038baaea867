package config

import (
	"fmt"
	"regexp"
	"strings"
)

// maxValueBytes is far beyond any real value; it keeps a pasted file out of the parsers and the log.
const maxValueBytes = 16 << 10

// Entry is what can be said of a setting without knowing its type.
type Entry struct {
	Name, Default, Help string
	// Text is the value as typed, less surrounding spaces. Empty means unset.
	Text string
	// Err says why Text was not accepted.
	Err      error
	isSecret bool
}

// IsSet says whether the user gave a value.
func (e Entry) IsSet() bool { return e.Text != "" }

// Setting is one variable.
type Setting[T any] struct {
	Entry
	Value T
	parse func(string) (T, error)
}

func define[T any](name string, parse func(string) (T, error), fallback, help string) Setting[T] {
	s := Setting[T]{Entry: Entry{Name: Prefix + name, Default: fallback, Help: help}, parse: parse}
	if fallback != "" {
		s.Value, s.Err = parse(fallback)
	}
	return s
}

// shown describes a default that is worked out later.
func (s Setting[T]) shown(description string) Setting[T] {
	s.Default = description
	return s
}

// secret keeps the text out of errors; the parser's own message must say enough.
func (s Setting[T]) secret() Setting[T] {
	s.isSecret = true
	return s
}

// Decode is called by envconfig. It keeps the error, since envconfig would stop at the first and quote the value.
func (s *Setting[T]) Decode(text string) error {
	if Unquote(text) == "" {
		return nil
	}
	s.Text = strings.TrimSpace(text)
	if len(s.Text) > maxValueBytes {
		s.Text = "(too long)"
		s.Err = fmt.Errorf("%s is longer than the limit of %d bytes", s.Name, maxValueBytes)
		return nil
	}
	value, err := s.parse(s.Text)
	switch {
	case err == nil:
		s.Value = value
	case s.isSecret:
		s.Err = fmt.Errorf("%s: %w", s.Name, err)
	default:
		s.Err = fmt.Errorf("%s=%s: %w", s.Name, Redact(s.Text), err)
	}
	return nil
}

// Unquote drops surrounding spaces and one pair of quotes, which `docker run --env-file` passes on as typed.
func Unquote(text string) string {
	text = strings.TrimSpace(text)
	for _, pair := range [][2]string{{`"`, `"`}, {`'`, `'`}, {"“", "”"}, {"‘", "’"}} {
		inner, opens := strings.CutPrefix(text, pair[0])
		inner, closes := strings.CutSuffix(inner, pair[1])
		if opens && closes && !strings.Contains(inner, pair[1]) {
			return strings.TrimSpace(inner)
		}
	}
	return text
}

var (
	// secretOption takes a run of flags, or a switch such as --use-key would pass the next flag off as its value.
	secretOption = regexp.MustCompile(`(?i)((?:password|passwd|secret|token|key|sig)[\w.-]*=|(?:--?[\w-]*(?:password|secret|token|key) +)+)[^\s,;&'"]+`)
	// wholePassword goes on through the characters that end other secrets, since people put them in passwords.
	wholePassword = regexp.MustCompile(`(?i)(password=)[^\s,]+`)
	urlPassword   = regexp.MustCompile(`(://[^/\s:@]*:)[^/\s@]+@`)
)

// Redact hides what looks like a credential in a tool's options or output.
func Redact(text string) string {
	text = wholePassword.ReplaceAllString(text, "$1***")
	return urlPassword.ReplaceAllString(secretOption.ReplaceAllString(text, "$1***"), "$1***@")
}
