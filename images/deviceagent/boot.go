package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
	"github.com/aftershock/aftershock/images/internal/statefile"
)

// slotTable is what the boot loader knows. It is one file, so every change to it is atomic.
type slotTable struct {
	Slots [2]deviceapi.Slot `json:"slots"`
	// Boot is the boot in which the spare slot last changed state. It tells a restart of the
	// agent, which changes nothing, from a reboot.
	Boot string `json:"boot"`
	// Final is the version that the controller is told the device has settled on.
	Final string `json:"final"`
	// Rejected is the version whose trial failed, which is not tried again while it stays ordered.
	Rejected string           `json:"rejected,omitempty"`
	Reason   deviceapi.Reason `json:"reason,omitempty"`
	// Unreported is set from a commit until the controller has heard of it, and only by rollback-if-unreported.
	Unreported bool `json:"unreported,omitempty"`
}

func (t *slotTable) activeIndex() int {
	return slices.IndexFunc(t.Slots[:], func(s deviceapi.Slot) bool { return s.State == deviceapi.SlotActive })
}

func (t *slotTable) active() *deviceapi.Slot { return &t.Slots[t.activeIndex()] }
func (t *slotTable) spare() *deviceapi.Slot  { return &t.Slots[1-t.activeIndex()] }

// bootOS does the boot loader's part: it chooses the slot that runs.
func bootOS(s settings, now func() time.Time) (*baseOS, error) {
	b := &baseOS{settings: s, now: now, lastContact: now()}
	if err := b.loadTable(); err != nil {
		return nil, err
	}
	rebooted := b.table.Boot != s.bootID
	switch state := b.table.spare().State; {
	case state == deviceapi.SlotUpdating && rebooted:
		b.beginTrial()
	case state == deviceapi.SlotUpdating:
		b.abandonSpare()
	case state == deviceapi.SlotInProgress && rebooted:
		b.fallBack()
	case b.table.Unreported && rebooted:
		b.undoCommit()
	}
	slog.Info("booted", "version", b.running(), "trial", b.onTrial(), "reason", s.bootReason)
	if err := os.MkdirAll(filepath.Dir(s.osRelease), 0o755); err != nil {
		return nil, err
	}
	return b, os.WriteFile(s.osRelease, fmt.Appendf(nil, "VERSION_ID=%s\n", b.running()), 0o644)
}

func (b *baseOS) tablePath() string { return filepath.Join(b.dataDir, "os", "slots.json") }

func (b *baseOS) spareImagePath() string {
	return filepath.Join(b.dataDir, "os", fmt.Sprintf("slot-%d.img", 1-b.table.activeIndex()))
}

func (b *baseOS) loadTable() error {
	table, err := statefile.Load[slotTable](b.tablePath())
	switch {
	case err == nil && table.activeIndex() >= 0:
		// It may have been renamed just before a crash and never synced.
		b.table, b.unsaved = table, statefile.SyncDir(filepath.Dir(b.tablePath())) != nil
	case err == nil, errors.Is(err, fs.ErrNotExist), errors.Is(err, statefile.ErrDamaged):
		b.table = slotTable{Final: b.factoryVersion, Slots: [2]deviceapi.Slot{
			{State: deviceapi.SlotActive, Version: b.factoryVersion},
			{State: deviceapi.SlotUnused},
		}}
	default:
		return err
	}
	return nil
}

// save adopts a table only once it is durable. A failed save may still have reached the disk,
// so the table in use is then written again.
func (b *baseOS) save(table slotTable) error {
	err := statefile.Save(b.tablePath(), table)
	if err == nil {
		b.table = table
	}
	b.unsaved = err != nil
	return err
}

// beginTrial boots the new slot only if the attempt is on record, or a bad OS could boot for ever.
func (b *baseOS) beginTrial() {
	next := b.table
	next.spare().State, next.Boot = deviceapi.SlotInProgress, b.bootID
	if b.defects.commitBeforeTrial {
		next.Final = next.spare().Version
	}
	image, err := statefile.Load[string](b.spareImagePath())
	if err != nil || image != next.spare().Version || b.save(next) != nil {
		b.abandonSpare()
	}
}

// abandonSpare starts the update over, so that the config and the gate get their say again.
func (b *baseOS) abandonSpare() {
	*b.table.spare() = deviceapi.Slot{State: deviceapi.SlotUnused}
	b.unsaved = true
}

func (b *baseOS) fallBack() {
	b.table.Rejected, b.table.Boot = b.table.spare().Version, b.bootID
	b.table.Reason = cmp.Or(b.table.Reason, deviceapi.TrialInterrupted)
	slog.Warn("falling back", "from", b.table.Rejected, "reason", b.table.Reason)
	b.abandonSpare()
}

// undoCommit is the defect rollback-if-unreported.
func (b *baseOS) undoCommit() {
	committed, old := b.table.active(), b.table.spare()
	committed.State, old.State = deviceapi.SlotInProgress, deviceapi.SlotActive
	b.table.Final, b.table.Unreported = old.Version, false
	b.fallBack()
}

// fellBack reports whether this boot is the one that ended a failed trial.
func (b *baseOS) fellBack() bool {
	return b.table.Rejected != "" && b.table.Boot == b.bootID
}
