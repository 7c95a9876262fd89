package window_test

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/actuator/internal/window"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

func TestWindow(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Window")
}

// In 2026, Berlin skips 02:00 to 03:00 on 29 March, and has it twice on 25 October.
var _ = DescribeTable("a window of 30 minutes in Berlin",
	func(schedule, now string, open bool, change string) {
		windows, errs := window.Parse([]v1alpha1.Window{{Schedule: schedule, Duration: "30m", TimeZone: "Europe/Berlin"}}, nil)
		Expect(errs).To(BeEmpty())
		at, err := time.Parse(time.RFC3339, now)
		Expect(err).NotTo(HaveOccurred())
		isOpen, next := windows.At(at)
		Expect(isOpen).To(Equal(open))
		Expect(next.Format(time.RFC3339)).To(Equal(change))
	},
	Entry("is shut at noon", "0 2 * * *", "2026-01-10T12:00:00+01:00", false, "2026-01-11T02:00:00+01:00"),
	Entry("is open from its first second", "0 2 * * *", "2026-01-11T02:00:00+01:00", true, "2026-01-11T02:30:00+01:00"),
	Entry("is shut at its end", "0 2 * * *", "2026-01-11T02:30:00+01:00", false, "2026-01-12T02:00:00+01:00"),
	Entry("stays open past midnight", "50 23 * * FRI", "2026-01-10T00:10:00+01:00", true, "2026-01-10T00:20:00+01:00"),
	Entry("skips the weekend", "0 22 * * MON-FRI", "2026-01-10T12:00:00+01:00", false, "2026-01-12T22:00:00+01:00"),
	Entry("follows the clock in summer", "0 2 * * *", "2026-07-01T12:00:00Z", false, "2026-07-02T02:00:00+02:00"),
	Entry("opens on the day that lacks its hour", "15 2 * * *", "2026-03-28T12:00:00+01:00", false, "2026-03-29T03:15:00+02:00"),
	Entry("opens on time after that hour", "0 4 * * *", "2026-03-28T12:00:00+01:00", false, "2026-03-29T04:00:00+02:00"),
	Entry("opens at the first showing of a doubled hour", "15 2 * * *", "2026-10-25T02:20:00+02:00", true, "2026-10-25T02:45:00+02:00"),
	Entry("does not open at the second", "15 2 * * *", "2026-10-25T02:20:00+01:00", false, "2026-10-26T02:15:00+01:00"),
)

var _ = DescribeTable("a wrong window is refused by field",
	func(schedule, zone, want string) {
		_, errs := window.Parse([]v1alpha1.Window{{Schedule: schedule, Duration: "1h", TimeZone: zone}}, field.NewPath("windows"))
		Expect(errs).To(ConsistOf(HaveField("Field", want)))
	},
	Entry(nil, "0 25 * * *", "UTC", "windows[0].schedule"),
	Entry(nil, "0 2 30 FEB *", "UTC", "windows[0].schedule"),
	Entry(nil, "0 2 * * *", "Europe/Atlantis", "windows[0].timeZone"),
	Entry(nil, "0 2 * * *", "Local", "windows[0].timeZone"),
)
