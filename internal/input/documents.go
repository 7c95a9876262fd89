// Package input reads what people type: files of YAML or JSON, and flags.
package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

const (
	// MaxBytes is the size of the largest file that Documents takes.
	MaxBytes = 8 << 20
	// MaxValues bounds the parsers' memory, which is some hundred bytes for each value, however short.
	MaxValues = 500_000
)

// lineBreaks makes every line end as Kubernetes' decoder expects. Files that were joined with cat keep their BOMs.
var lineBreaks = strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n")

// Documents returns the documents of a file as JSON, decoded as kubectl does it, without the empty ones.
//
// It refuses what that decoder would misread in silence, such as a key that is given twice, in the
// objects of one kind, or everywhere if kind is empty. No error quotes a value, which may be a Secret's.
func Documents(from io.Reader, kind string) ([]json.RawMessage, error) {
	text, err := textOf(from)
	if err != nil {
		return nil, err
	}
	starts, err := inspect(text, kind)
	if err != nil {
		return nil, err
	}
	var documents []json.RawMessage
	for decoder := utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096); ; {
		var document json.RawMessage
		err := decoder.Decode(&document)
		switch {
		case err == nil && len(document) > 0 && string(document) != "null":
			documents = append(documents, document)
		case err == nil:
		case errors.Is(err, io.EOF) && len(documents) >= len(starts):
			return documents, nil
		case errors.Is(err, io.EOF):
			return nil, fmt.Errorf("kubectl would read only %d of the %d documents: put a line with --- between them", len(documents), len(starts))
		case len(documents) < len(starts):
			return nil, fmt.Errorf("kubectl cannot read the document at line %d: it has a key or value that JSON cannot hold, or text after its ---", starts[len(documents)])
		default:
			return nil, errors.New("kubectl cannot read what follows the last document")
		}
	}
}

func textOf(from io.Reader) (string, error) {
	content, err := io.ReadAll(io.LimitReader(from, MaxBytes+1))
	if err != nil {
		return "", err
	}
	if len(content) > MaxBytes {
		return "", fmt.Errorf("the file is larger than %d MiB", MaxBytes>>20)
	}
	content, _, err = transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), content)
	if err != nil {
		return "", fmt.Errorf("line %d is not UTF-8: save the file as UTF-8", 1+bytes.Count(content, []byte("\n")))
	}
	text, values := lineBreaks.Replace(string(content)), 0
	for _, opener := range []string{"\n", ",", "[", "{", "- ", "? "} {
		values += strings.Count(text, opener)
	}
	if values > MaxValues {
		return "", fmt.Errorf("the file has more than %d lines, commas, brackets and list entries", MaxValues)
	}
	return text, nil
}
