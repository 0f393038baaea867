package config

import (
	"errors"
	"strings"

	"github.com/mattn/go-shellwords"

	"profwrap/wrapper/internal/problem"
)

// SplitWords splits a line as a shell would, but expands nothing and refuses what only a shell could do.
func SplitWords(line string) ([]string, error) {
	const remedy = "it runs without a shell: close each quote, and put pipes, redirections and ( ) inside sh -c '...'"
	parser := shellwords.NewParser()
	words, err := parser.Parse(strings.ReplaceAll(strings.ReplaceAll(line, "\\\r\n", " "), "\\\n", " "))
	if err != nil {
		return nil, problem.New(errors.New("cannot be split into words"), remedy)
	}
	if parser.Position >= 0 {
		return nil, problem.New(errors.New("holds a shell operator"), remedy)
	}
	return words, nil
}

func parseCommand(text string) ([]string, error) {
	words, err := SplitWords(text)
	if err == nil && len(words) == 1 {
		words, err = SplitWords(Unquote(text)) // The whole line was in quotes.
	}
	if err == nil && len(words) == 0 {
		err = errors.New("holds no command")
	}
	return words, err
}
