package conformance

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/furrow-dev/furrow/providers"
)

func (s Subject) locatesVMs() error {
	locator, ok := s.Backend.(providers.Locator)
	if !ok {
		return nil
	}
	if _, err := locator.LocateClass(json.RawMessage(`["not", "a", "class"]`)); err == nil {
		return errors.New("it took a list for a providerSpec")
	}
	worker := s.Worker.DeepCopy()
	worker.Spec.OwnerTag = "located"
	have, err := locator.LocateClass(s.specOf(worker))
	if err != nil {
		return err
	}
	if want := locator.LocateWorker(worker); !reflect.DeepEqual(have, want) || have.OwnerTag != worker.Spec.OwnerTag {
		return fmt.Errorf("a class is at %+v, and its Worker at %+v", have, want)
	}
	if !providers.Collects(locator, have, have) {
		return errors.New("its driver would not find its own VMs")
	}
	return nil
}
