package cloud

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// SettingsName is the ConfigMap that steers the cloud for the Machines of its namespace.
const SettingsName = "furrow-sim"

// Settings is the content of that ConfigMap. docs/sandbox.md describes the keys.
type Settings struct {
	// BootTime is nil unless it is set, since its default depends on the kind of node.
	BootTime      *time.Duration
	DeleteTime    time.Duration
	NeverJoin     []string
	SoldOut       []string
	Denied        bool
	RevokedTokens []string
	// Quota is the most VMs that the namespace may have, or nil.
	Quota          *int
	KubeletVersion string
	// Invalid names the keys that could not be read. They have their defaults.
	Invalid error
}

// ReadSettings returns the settings of a namespace, which are the defaults if it has none.
func ReadSettings(ctx context.Context, c client.Reader, namespace string) (Settings, error) {
	var stored corev1.ConfigMap
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: SettingsName}, &stored); client.IgnoreNotFound(err) != nil {
		return Settings{}, fmt.Errorf("reading ConfigMap %s/%s: %w", namespace, SettingsName, err)
	}
	return parseSettings(stored.Data), nil
}

func parseSettings(data map[string]string) Settings {
	s := Settings{
		NeverJoin:      splitList(data["neverJoin"]),
		SoldOut:        splitList(data["soldOut"]),
		RevokedTokens:  splitList(data["revokedTokens"]),
		KubeletVersion: strings.TrimSpace(data["kubeletVersion"]),
	}
	read := func(key, want string, parse func(string) bool) {
		if value := strings.TrimSpace(data[key]); value != "" && !parse(value) {
			s.Invalid = errors.Join(s.Invalid, fmt.Errorf("ConfigMap %s: %s must be %s", SettingsName, key, want))
		}
	}
	duration := func(into *time.Duration) func(string) bool {
		return func(value string) bool {
			d, err := time.ParseDuration(value)
			if err != nil || d < 0 {
				return false
			}
			*into = d
			return true
		}
	}
	read("bootTime", "a duration such as 2s", func(value string) bool {
		var bootTime time.Duration
		if duration(&bootTime)(value) {
			s.BootTime = &bootTime
		}
		return s.BootTime != nil
	})
	read("deleteTime", "a duration such as 30s", duration(&s.DeleteTime))
	read("denied", "true or false", func(value string) bool {
		var err error
		s.Denied, err = strconv.ParseBool(value)
		return err == nil
	})
	read("quota", "a whole number, 0 or more", func(value string) bool {
		if n, err := strconv.Atoi(value); err == nil && n >= 0 {
			s.Quota = &n
		}
		return s.Quota != nil
	})
	read("soldOut", "a list of type/zone or type/zone/capacityType", func(string) bool {
		return !slices.ContainsFunc(s.SoldOut, func(entry string) bool { return strings.Count(entry, "/") > 2 })
	})
	return s
}

func splitList(list string) []string {
	var entries []string
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// soldOut reports whether an entry matches the VM. A part that an entry leaves out matches everything.
func (s Settings) soldOut(vm *VM) bool {
	return slices.ContainsFunc(s.SoldOut, func(entry string) bool {
		parts := append(strings.Split(entry, "/"), "*", "*")
		return slices.EqualFunc(parts[:3], []string{vm.Type, vm.Zone, vm.CapacityType},
			func(part, value string) bool { return part == "*" || part == value })
	})
}
