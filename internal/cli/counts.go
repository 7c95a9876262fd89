package cli

import (
	"fmt"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Status counts every machine, Furrow's surge included. A person reads a fraction as places in
// the pool, so these texts fill the desired places first, and name the machines beyond them apart.

func describeReady(counts v1alpha1.Counts) string {
	text := fmt.Sprintf("%d/%d ready", min(counts.Ready, counts.Desired), counts.Desired)
	if extra := counts.Ready - counts.Desired; extra > 0 {
		text += fmt.Sprintf(", %d extra", extra)
	}
	return text
}

func describeRoll(counts v1alpha1.Counts) string {
	upToDate := min(counts.UpToDate, counts.Desired)
	outdated := min(counts.Outdated, counts.Desired-upToDate)
	text := fmt.Sprintf("%d/%d up to date, %d outdated", upToDate, counts.Desired, outdated)
	if replaced := counts.Outdated - outdated; replaced > 0 {
		text += fmt.Sprintf(", %d replaced and yet to go", replaced)
	}
	return text
}

func describeStandIns(count int32) string {
	return "the pool's size includes " + counted(count, "stand-in") + " for a zone that is or was down"
}
