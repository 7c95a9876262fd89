package effect

import "time"

// Timer collects the wishes for another pass, and keeps the soonest. Its zero value asks for none.
type Timer struct {
	after time.Duration
	at    time.Time
}

// In asks for a pass some time after this one has ended. Zero asks for nothing.
func (t *Timer) In(wait time.Duration) {
	if wait > 0 && (t.after == 0 || wait < t.after) {
		t.after = wait
	}
}

// At asks for a pass at a deadline. The zero time asks for nothing.
func (t *Timer) At(deadline time.Time) {
	if !deadline.IsZero() && (t.at.IsZero() || deadline.Before(t.at)) {
		t.at = deadline
	}
}

// Remaining returns the time until the next pass, or zero if none is asked for.
func (t Timer) Remaining(now time.Time) time.Duration {
	if !t.at.IsZero() {
		// A deadline that passed during this pass is still due.
		t.In(max(t.at.Sub(now), time.Millisecond))
	}
	return t.after
}
