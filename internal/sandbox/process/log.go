package process

import (
	"io"
	"os"
	"strings"
)

// Tail returns the last lines of a log file, or why it cannot be read.
func Tail(path string, lines int) string {
	const window = 256 << 10
	file, err := os.Open(path)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = file.Close() }()
	_, _ = file.Seek(-window, io.SeekEnd) // A shorter file is read from its start.
	content, err := io.ReadAll(file)
	if err != nil {
		return err.Error()
	}
	all := strings.Split(strings.TrimRight(string(content), "\n"), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}
