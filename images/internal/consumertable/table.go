// Package consumertable defines the table that the consumer controller
// publishes and the gateway serves. It is also the record of who holds each key.
package consumertable

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

const (
	// SecretName names the Secret that holds the table, which is full of keys.
	SecretName = "consumer-table"
	// DataKey is the table's key in the Secret's data.
	DataKey = "table.json"

	version = 1
)

// An Entry is one accepted consumer.
type Entry struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// UID tells a holder from a later consumer of the same name.
	UID string `json:"uid"`
	// Generation makes every edit of a holder change the table, even one that is
	// undone again, so that a write decided before the edit fails its version check.
	Generation int64 `json:"generation"`
	// Auth and Filters map a plugin's name to its config.
	Auth    map[string]json.RawMessage `json:"auth"`
	Filters map[string]json.RawMessage `json:"filters,omitempty"`
}

type table struct {
	Version   int     `json:"version"`
	Consumers []Entry `json:"consumers"`
}

// Encode gives the same bytes for the same entries, whatever their order.
func Encode(entries []Entry) ([]byte, error) {
	sorted := append([]Entry{}, entries...)
	slices.SortFunc(sorted, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID))
	})
	return json.Marshal(table{Version: version, Consumers: sorted})
}

// Decode reads what Encode wrote, and refuses any other version of the format.
func Decode(data []byte) ([]Entry, error) {
	var t table
	if err := json.Unmarshal(data, &t); err != nil {
		return nil, fmt.Errorf("%s is not a table: %w", DataKey, err)
	}
	if t.Version != version {
		return nil, fmt.Errorf("%s has version %d, and this program reads version %d", DataKey, t.Version, version)
	}
	return t.Consumers, nil
}
