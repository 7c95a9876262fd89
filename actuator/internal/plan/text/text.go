// Package text keeps the planner's names and messages within their limits.
package text

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
)

// Shorten bounds a message in status, which may quote a cloud or a spec.
func Shorten(message string) string { return Clip(message, 600) }

// ShortenValue bounds a field's name or value in status.
func ShortenValue(value string) string { return Clip(value, 128) }

// Clip cuts a text to a number of bytes.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-3], "") + "..."
}

// Listed names a few of many.
func Listed(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Time spells a time in a message or an annotation.
func Time(at time.Time) string { return at.UTC().Format(time.RFC3339) }

// Digest returns some hexadecimal digits that depend on all parts.
func Digest(length int, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])[:length]
}
