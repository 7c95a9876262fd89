package providers

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// CompareClass returns an error that says how an existing class, given by its name and providerSpec,
// differs from the one that its pool would get. It returns nil if the pool may adopt the class.
func CompareClass(backend Backend, name string, providerSpec json.RawMessage, wanted Class) error {
	reader, able := backend.(ClassReader)
	if !able {
		return fmt.Errorf("backend %s cannot read a class that it did not write", backend.Type())
	}
	have, haveErr := reader.ReadClass(providerSpec)
	want, wantErr := reader.ReadClass(wanted.ProviderSpec)
	if err := cmp.Or(haveErr, wantErr); err != nil {
		return fmt.Errorf("class %s: %w", name, err)
	}
	var differences []string
	for _, f := range []struct{ name, have, want string }{
		{"machineType", have.MachineType, want.MachineType}, {"machineImage", have.Image, want.Image},
		{"volume", have.Volume, want.Volume}, {"zone", have.Zone, want.Zone},
	} {
		if f.have != f.want {
			differences = append(differences, fmt.Sprintf("%s is %q in class %s and %q in the pool", f.name, f.have, name, f.want))
		}
	}
	if len(differences) > 0 {
		return errors.New(strings.Join(differences, ", "))
	}
	return nil
}
