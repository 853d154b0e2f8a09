package main

import (
	"slices"

	"github.com/aftershock/aftershock/images/internal/consumertable"
)

// keepStale returns the entries to publish, with whatever the defects keep of the last table. With none on, that is nothing.
func (d *defects) keepStale(entries, published []consumertable.Entry, consumers []Consumer) []consumertable.Entry {
	if d.sameGenerationSkipped {
		for i, e := range entries {
			for _, old := range published {
				if old.Namespace == e.Namespace && old.Name == e.Name && old.Generation == e.Generation {
					entries[i].Auth, entries[i].Filters = old.Auth, old.Filters
				}
			}
		}
	}
	if d.missedDelete {
		entries = append(entries, d.witnessed.strangers(published, consumers)...)
	}
	if d.emptyNamespaceSkipped {
		entries = append(entries, slices.DeleteFunc(slices.Clone(published), func(old consumertable.Entry) bool {
			return slices.ContainsFunc(entries, func(e consumertable.Entry) bool { return e.Namespace == old.Namespace })
		})...)
	}
	return entries
}
