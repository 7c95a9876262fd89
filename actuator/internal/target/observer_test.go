package target_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	testclock "k8s.io/utils/clock/testing"

	"github.com/furrow-dev/furrow/actuator/internal/target"
)

var _ = It("Questions that take turns with the empty one soon wait for their readings, and are not forgotten", func(ctx context.Context) {
	clock, readings, worker := testclock.NewFakePassiveClock(time.Now()), 0, types.NamespacedName{Name: "shop"}
	observer := target.Observer{Clock: clock, Wake: func(types.NamespacedName) { readings++ }, Background: func(reading func()) { reading() }}
	connection := target.Connection{Digest: "a", Config: func(context.Context) (*rest.Config, error) { return nil, errors.New("no way there") }}
	var wait time.Duration
	for i := range 100 {
		observer.Ask(ctx, worker, connection, target.Query{})
		wait = observer.Ask(ctx, worker, connection, asking(target.NodeQuery{State: true}, fmt.Sprint("node-", i)))
	}
	Expect(readings).To(Equal(30))
	Expect(wait).To(Equal(500 * time.Millisecond))

	clock.SetTime(clock.Now().Add(wait))
	observer.Ask(ctx, worker, connection, asking(target.NodeQuery{State: true}, "node"))
	Expect(readings).To(Equal(31))
})
