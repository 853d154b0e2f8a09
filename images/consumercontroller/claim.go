package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/aftershock/aftershock/images/internal/consumerauth"
	"github.com/aftershock/aftershock/images/internal/consumertable"
)

// maxEntryBytes lets 100 consumers fit in the 1 MiB of a Secret, so that one
// huge consumer cannot keep the table from being published.
const maxEntryBytes = 10_000

// A claim is a consumer's bid for its indexes, and the verdict on it.
type claim struct {
	*Consumer
	entry   consumertable.Entry
	indexes []consumerauth.Index

	reason, message string // empty until decided
}

// newClaim validates a consumer. An invalid one is decided at once, and bids for nothing.
func newClaim(c *Consumer) *claim {
	entry := consumertable.Entry{
		Namespace:  c.Namespace,
		Name:       c.Name,
		UID:        string(c.UID),
		Generation: c.Generation,
		Auth:       configs(c.Spec.Auth),
		Filters:    configs(c.Spec.Filters),
	}
	indexes, err := indexesOf(entry)
	if err == nil {
		err = checkSize(entry)
	}
	if err != nil {
		return &claim{Consumer: c, reason: reasonInvalid, message: err.Error()}
	}
	return &claim{Consumer: c, entry: entry, indexes: indexes}
}

func configs(plugins map[string]Plugin) map[string]json.RawMessage {
	out := make(map[string]json.RawMessage, len(plugins))
	for name, p := range plugins {
		out[name] = p.Config.Raw
	}
	return out
}

// indexesOf goes through the plugins by name, so that a message is the same on every pass.
func indexesOf(e consumertable.Entry) ([]consumerauth.Index, error) {
	if len(e.Auth) == 0 {
		return nil, errors.New("spec.auth needs at least one plugin")
	}
	var indexes []consumerauth.Index
	for _, plugin := range slices.Sorted(maps.Keys(e.Auth)) {
		credential, err := consumerauth.Parse(plugin, e.Auth[plugin])
		if err != nil {
			return nil, fmt.Errorf("spec.auth.%.64s: %w", plugin, err)
		}
		indexes = append(indexes, consumerauth.Index{Namespace: e.Namespace, Plugin: plugin, Value: credential.Index()})
	}
	return indexes, nil
}

func checkSize(e consumertable.Entry) error {
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	if len(data) > maxEntryBytes {
		return fmt.Errorf("the consumer takes %d bytes in the table, and the limit is %d", len(data), maxEntryBytes)
	}
	return nil
}
