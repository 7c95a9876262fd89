package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/test/e2e/framework"
)

const storePrefix = "/control/"

var judgedKeys = []string{"furrow.dev/", "machine.sapcloud.io/", "configmaps/", "pods/", "poddisruptionbudgets/", "deployments/", "leases/furrow-system/"}

// change is one write to the cluster.
type change struct {
	at time.Time
	// key starts with the resource, as in "secrets/shop/cloud". stored is the value as etcd has it.
	key    string
	stored []byte
	// object is nil for a kind that no promise is about. If it is gone, this is its last state.
	object client.Object
	gone   bool
}

// store is a watch on the sandbox's etcd. Unlike watches on the API server, it has the writes to all kinds
// in their one true order, and loses none to a restart.
type store struct {
	body    io.Closer
	stream  *json.Decoder
	decoder runtime.Decoder
}

// watchAnswer is a message of etcd's JSON gateway.
type watchAnswer struct {
	Result struct {
		Created, Canceled bool
		Events            []struct {
			Type     string
			KV       struct{ Key, Value []byte }
			Previous struct{ Value []byte } `json:"prev_kv"`
		}
	}
}

func watchStore(ctx context.Context, box *framework.Sandbox) (*store, error) {
	from, to := []byte(storePrefix), []byte(storePrefix)
	to[len(to)-1]++
	query, err := json.Marshal(map[string]any{"create_request": map[string]any{"key": from, "range_end": to, "prev_kv": true}})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, box.EtcdURL+"/v3/watch", bytes.NewReader(query))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // each closes it.
	if err != nil {
		return nil, err
	}
	s := &store{response.Body, json.NewDecoder(response.Body), serializer.NewCodecFactory(box.Control.Client.Scheme()).UniversalDeserializer()}
	var first watchAnswer
	if err := s.stream.Decode(&first); err != nil || !first.Result.Created {
		_ = s.body.Close()
		return nil, fmt.Errorf("etcd answers %s, and starts no watch", response.Status)
	}
	return s, nil
}

// each hands over every change, until the watch breaks.
func (s *store) each(see func(change)) error {
	defer s.body.Close()
	for {
		var answer watchAnswer
		if err := s.stream.Decode(&answer); err != nil {
			return fmt.Errorf("watching etcd: %w", err)
		}
		if answer.Result.Canceled {
			return fmt.Errorf("etcd has ended the watch on %s", storePrefix)
		}
		for _, event := range answer.Result.Events {
			c := change{at: time.Now(), key: strings.TrimPrefix(string(event.KV.Key), storePrefix), stored: event.KV.Value}
			if c.gone = event.Type == "DELETE"; c.gone {
				c.stored = event.Previous.Value
			}
			if slices.ContainsFunc(judgedKeys, func(prefix string) bool { return strings.HasPrefix(c.key, prefix) }) {
				object, err := runtime.Decode(s.decoder, c.stored)
				if err != nil {
					return fmt.Errorf("reading %s: %w", c.key, err)
				}
				c.object = object.(client.Object)
			}
			see(c)
		}
	}
}
