package manager

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	yamlv2 "go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/providers"
)

// loadConfig reads and checks --config, so that a mistake stops the new pod and not the Workers.
func (o *options) loadConfig(backends providers.Registry) error {
	if o.configFile == "" {
		return nil
	}
	content, err := os.ReadFile(o.configFile)
	if err == nil {
		err = decodeConfig(content, &o.config)
	}
	if err == nil {
		err = o.config.MachineController.Validate(backends, field.NewPath("machineController")).ToAggregate()
	}
	if err != nil {
		return fmt.Errorf("reading --config %s: %w", o.configFile, err)
	}
	return nil
}

func decodeConfig(content []byte, into *config) error {
	document, err := onlyDocument(content)
	if err != nil {
		return err
	}
	if document, err = yaml.YAMLToJSON(document); err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(document, into)
	return errors.Join(append(unknown, err)...)
}

// onlyDocument skips empty documents, and refuses a second one where a plain decoder would drop it unread.
func onlyDocument(content []byte) ([]byte, error) {
	decoder := yamlv2.NewDecoder(bytes.NewReader(content))
	decoder.SetStrict(true)
	var only any
	for {
		var document any
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return yamlv2.Marshal(only)
		case err != nil:
			return nil, err
		case document != nil && only != nil:
			return nil, errors.New("the file holds several YAML documents: merge them into one")
		case document != nil:
			only = document
		}
	}
}
