// Package window tells when a pool's maintenance windows are open.
package window

import (
	"errors"
	"time"
	_ "time/tzdata" // The manager's image has no zone database.

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Schedule is a set of windows. The empty set is always open.
type Schedule []window

type window struct {
	starts cron.Schedule
	zone   *time.Location
	length time.Duration
}

// Parse reads a pool's windows.
func Parse(windows []v1alpha1.Window, path *field.Path) (Schedule, field.ErrorList) {
	var schedule Schedule
	var errs field.ErrorList
	for i, w := range windows {
		zone, err := time.LoadLocation(w.TimeZone)
		if err != nil || zone == time.Local {
			errs = append(errs, field.Invalid(path.Index(i).Child("timeZone"), w.TimeZone, "must be an IANA time zone, such as Europe/Berlin"))
			continue
		}
		starts, err := cron.ParseStandard("TZ=UTC " + w.Schedule)
		if err == nil && starts.Next(time.Unix(0, 0)).IsZero() {
			err = errors.New("no such date exists")
		}
		if err != nil {
			errs = append(errs, field.Invalid(path.Index(i).Child("schedule"), w.Schedule, err.Error()))
			continue
		}
		schedule = append(schedule, window{starts: starts, zone: zone, length: w.Duration.Or(0)})
	}
	return schedule, errs
}

// At reports whether a window is open, and when that may next change. The time
// is zero if it never does.
func (s Schedule) At(now time.Time) (open bool, change time.Time) {
	for _, w := range s {
		start := w.next(now.Add(-w.length))
		switch {
		case start.IsZero():
		case !start.After(now):
			return true, start.Add(w.length)
		case change.IsZero() || start.Before(change):
			change = start
		}
	}
	return len(s) == 0, change
}

// next returns the first start after a time. It walks the wall clock, where
// every day has every hour: the cron library alone would skip a start in the
// hour that daylight saving removes, and repeat one in the hour that it doubles.
func (w window) next(after time.Time) time.Time {
	const longestShift = 2 * time.Hour
	_, offset := after.In(w.zone).Zone()
	wall := after.UTC().Add(time.Duration(offset)*time.Second - longestShift)
	for wall = w.starts.Next(wall); !wall.IsZero(); wall = w.starts.Next(wall) {
		if start := w.instant(wall); start.After(after) {
			return start
		}
	}
	return time.Time{}
}

// instant places a wall-clock time: a doubled one at its first showing, and a
// skipped one where the clock would have shown it.
func (w window) instant(wall time.Time) time.Time {
	with := func(around time.Time) (time.Time, bool) {
		_, offset := around.In(w.zone).Zone()
		at := wall.Add(-time.Duration(offset) * time.Second).In(w.zone)
		_, actual := at.Zone()
		return at, actual == offset
	}
	earlier, valid := with(wall.Add(-24 * time.Hour))
	if later, laterValid := with(wall.Add(24 * time.Hour)); !valid && laterValid {
		return later
	}
	return earlier
}
