package kube

import "strings"

// Clip shortens a message to at most limit bytes, ending in three dots, since the API server refuses
// a whole status or Event for one field that is too long. It never splits a character.
func Clip(message string, limit int) string {
	const dots = "..."
	if len(message) <= limit {
		return message
	}
	return strings.ToValidUTF8(message[:limit-len(dots)], "") + dots
}
