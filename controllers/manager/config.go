package manager

import (
	"errors"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/internal/input"
	"github.com/furrow-dev/furrow/providers"
)

// loadConfig reads and checks --config, so that a mistake stops the new pod and not the Workers.
func (o *options) loadConfig(backends providers.Registry) error {
	if o.configFile == "" {
		return nil
	}
	err := o.config.read(o.configFile)
	if err == nil {
		err = errors.Join(
			o.config.MachineController.Validate(backends, field.NewPath("machineController")).ToAggregate(),
			o.config.Autoscaler.Validate(field.NewPath("autoscaler")).ToAggregate(),
			o.config.Notices.Validate(backends),
		)
	}
	if err != nil {
		return fmt.Errorf("reading --config %s: %w", o.configFile, err)
	}
	return nil
}

func (c *config) read(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	documents, err := input.Documents(file, "")
	switch {
	case err != nil || len(documents) == 0:
		return err
	case len(documents) > 1:
		return errors.New("the file holds several YAML documents: merge them into one")
	}
	unknown, err := strictjson.UnmarshalStrict(documents[0], c)
	return errors.Join(append(unknown, input.InWords(err))...)
}

func (c *config) autoscaler() actuator.AutoscalerOptions {
	options := c.Autoscaler
	options.NoticeTaints = c.Notices.TaintKeys()
	return options
}
