package main

import (
	"fmt"
	"strings"
)

// defects are the bugs that are on. The suite's reference.yaml describes each.
type defects struct {
	configOnlyWithPassword bool
	volumeKnownByStatus    bool
	backupEndsOnlyWhenOff  bool
	webhookSeesDeletions   bool
	unreadyMeansLeftover   bool
	cleanupAssumesVolume   bool
	statusStampedEachPass  bool
	cleanupGoesByName      bool
	secretsNotWatched      bool
}

func (d *defects) set(list string) error {
	switches := map[string]*bool{
		"config-only-with-password": &d.configOnlyWithPassword,
		"volume-known-by-status":    &d.volumeKnownByStatus,
		"backup-ends-only-when-off": &d.backupEndsOnlyWhenOff,
		"webhook-sees-deletions":    &d.webhookSeesDeletions,
		"unready-means-leftover":    &d.unreadyMeansLeftover,
		"cleanup-assumes-volume":    &d.cleanupAssumesVolume,
		"status-stamped-each-pass":  &d.statusStampedEachPass,
		"cleanup-goes-by-name":      &d.cleanupGoesByName,
		"secrets-not-watched":       &d.secretsNotWatched,
	}
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		on, ok := switches[name]
		if !ok {
			return fmt.Errorf("there is no defect %q", name)
		}
		*on = true
	}
	return nil
}
