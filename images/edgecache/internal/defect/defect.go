// Package defect names the bugs that the edge cache can be given.
package defect

import (
	"fmt"
	"slices"
	"strings"
)

// Name identifies one bug.
type Name string

// The bugs. Each is one branch in the code, found by searching for its constant.
const (
	SwallowWriteConflict   Name = "swallow-write-conflict"
	DropConflictingEvent   Name = "drop-conflicting-event"
	StaleListOverwrites    Name = "stale-list-overwrites"
	NoFsync                Name = "no-fsync"
	DryRunCached           Name = "dry-run-cached"
	WatchGapIgnored        Name = "watch-gap-ignored"
	PartialReplace         Name = "partial-replace"
	UnknownAsEmpty         Name = "unknown-as-empty"
	NoInitialEventsOffline Name = "no-initial-events-offline"
	SelectorIgnoredOffline Name = "selector-ignored-offline"
	OnlineGetFromCache     Name = "online-get-from-cache"
	DueTokenDropped        Name = "due-token-dropped"
)

var known = []Name{
	SwallowWriteConflict, DropConflictingEvent, StaleListOverwrites, NoFsync, DryRunCached,
	WatchGapIgnored, PartialReplace, UnknownAsEmpty, NoInitialEventsOffline, SelectorIgnoredOffline, OnlineGetFromCache,
	DueTokenDropped,
}

// Set is the bugs that are switched on. It is a flag.Value.
type Set []Name

// On reports whether the bug is switched on.
func (s Set) On(name Name) bool { return slices.Contains(s, name) }

// Set adds the names of a comma-separated list, which may be empty.
func (s *Set) Set(list string) error {
	for field := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		if !slices.Contains(known, Name(field)) {
			return fmt.Errorf("unknown defect %q: choose from %v", field, known)
		}
		*s = append(*s, Name(field))
	}
	return nil
}

// String is always empty: the program never tells which bugs are on.
func (Set) String() string { return "" }
