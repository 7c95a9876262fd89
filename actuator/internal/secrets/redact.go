package secrets

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
)

// shortestSecret keeps values such as "true" and "Default" from garbling a message.
const shortestSecret = 8

// Redact returns the Machines without what MCM's messages repeat of the credentials and the kubeconfig, such
// as a subscription or a server's address. Furrow quotes those messages in status, Events and its log.
func (k *Keeper) Redact(ctx context.Context, machines []machinev1.Machine) ([]machinev1.Machine, error) {
	var replacer *strings.Replacer
	redacted, result, shared := map[string]string{}, machines, true
	for i := range machines {
		operation := &machines[i].Status.LastOperation
		if operation.State != machinev1.MachineStateFailed && !strings.Contains(operation.Description, "://") {
			continue
		}
		key := digest([]byte(operation.Description))
		text, known := k.Memory.redacted[key]
		if !known {
			if replacer == nil {
				var err error
				if replacer, err = k.replacer(ctx); err != nil {
					return nil, err
				}
			}
			text = replacer.Replace(operation.Description)
		}
		if redacted[key] = text; text == operation.Description {
			continue
		}
		if shared {
			result, shared = slices.Clone(machines), false // The list may be a cache's own.
		}
		result[i].Status.LastOperation.Description = text
	}
	k.Memory.redacted = redacted
	return result, nil
}

// replacer puts the name of its key in the place of each value that MCM reads.
func (k *Keeper) replacer(ctx context.Context) (*strings.Replacer, error) {
	credentials, credentialsErr := k.get(ctx, effect.CredentialsName(k.Worker))
	kubeconfig, kubeconfigErr := k.get(ctx, effect.KubeconfigName(k.Worker))
	if err := errors.Join(credentialsErr, kubeconfigErr); err != nil {
		return nil, err
	}
	names := secretValues{}
	if credentials != nil {
		for _, key := range slices.Sorted(maps.Keys(credentials.Data)) {
			names.addKey(key, credentials.Data[key])
		}
	}
	if kubeconfig != nil {
		if config, err := ParseKubeconfig(kubeconfig.Data[KubeconfigKey]); err == nil {
			names.add("server", config.Host)
			names.add("token", config.BearerToken)
		}
	}
	var pairs []string
	// The longest comes first, so that a URL goes as a whole and not only its host.
	for _, value := range slices.SortedFunc(maps.Keys(names), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		pairs = append(pairs, value, "<"+names[value]+">")
	}
	return strings.NewReplacer(pairs...), nil
}

// secretValues maps values to the names of their keys.
type secretValues map[string]string

// addKey also adds the fields of a key that holds a JSON file, as Google's credentials do.
func (s secretValues) addKey(key string, content []byte) {
	s.add(key, string(content))
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(content, &fields) // Most keys hold no JSON.
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var value string
		if json.Unmarshal(fields[name], &value) == nil {
			s.add(name, value)
		}
	}
}

func (s secretValues) add(name, value string) {
	forms := []string{strings.TrimSpace(value)}
	if address, err := url.Parse(forms[0]); err == nil {
		forms = append(forms, address.Host, address.Hostname())
	}
	for _, form := range forms {
		if len(form) >= shortestSecret {
			s[form] = name
		}
	}
}
