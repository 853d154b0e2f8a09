package main

import (
	"log/slog"
	"time"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
	"github.com/aftershock/aftershock/images/internal/statefile"
)

// baseOS moves the device to the version that the controller names: write the spare slot,
// reboot into it once, and commit after a trial.
type baseOS struct {
	settings
	now   func() time.Time
	table slotTable
	// unsaved says that the disk may hold another table.
	unsaved bool

	ordered string
	// obstacle is why the last attempt to write the spare slot went no further.
	obstacle  deviceapi.Reason
	rebooting bool

	firstContact, lastContact time.Time
}

func (b *baseOS) onTrial() bool   { return b.table.spare().State == deviceapi.SlotInProgress }
func (b *baseOS) unsettled() bool { return b.onTrial() || b.rebooting }

func (b *baseOS) running() string {
	if b.onTrial() {
		return b.table.spare().Version
	}
	return b.table.active().Version
}

// order takes the version of a config from the controller, and reports whether that starts an update.
func (b *baseOS) order(version string) bool {
	if b.table.Rejected != "" && version != b.table.Rejected {
		b.table.Rejected, b.table.Reason, b.unsaved = "", "", true
	}
	if version == b.ordered {
		return false
	}
	b.ordered, b.obstacle = version, ""
	return b.wanted()
}

func (b *baseOS) wanted() bool {
	return b.ordered != "" && b.ordered != b.running() && b.ordered != b.table.Rejected
}

// advance takes the update one stage further, if it can.
func (b *baseOS) advance(contact, volumesExist bool) error {
	var err error
	if b.unsaved {
		err = b.save(b.table)
	}
	switch {
	case b.onTrial():
		return b.runTrial(contact)
	case b.wanted() && b.passGate(volumesExist):
		return b.stage()
	}
	return err
}

// passGate refuses a change of flavour while a volume exists, as flavours store volumes differently.
func (b *baseOS) passGate(volumesExist bool) bool {
	refused := b.obstacle == deviceapi.VolumesExist
	if refused && b.defects.gateNotRetried {
		return false
	}
	if !volumesExist || deviceapi.Flavour(b.ordered) == deviceapi.Flavour(b.running()) {
		return true
	}
	if !refused {
		slog.Warn("change of flavour refused while volumes exist", "version", b.ordered)
	}
	b.obstacle = deviceapi.VolumesExist
	return false
}

func (b *baseOS) stage() error {
	b.obstacle = deviceapi.WriteFailed
	if err := statefile.Save(b.spareImagePath(), b.ordered); err != nil {
		return err
	}
	next := b.table
	next.Unreported = false
	*next.spare(), next.Boot = deviceapi.Slot{State: deviceapi.SlotUpdating, Version: b.ordered}, b.bootID
	if err := b.save(next); err != nil {
		return err
	}
	b.obstacle, b.rebooting = "", true
	return nil
}

func (b *baseOS) runTrial(contact bool) error {
	now := b.now()
	if !contact {
		if now.Sub(b.lastContact) < b.contactLimit {
			return nil
		}
		// The reboot falls back whether or not its reason could be saved.
		b.table.Reason, b.rebooting = deviceapi.ContactLost, true
		return b.save(b.table)
	}
	if b.lastContact = now; b.firstContact.IsZero() {
		b.firstContact = now
	}
	if now.Sub(b.firstContact) < b.trialPeriod {
		return nil
	}
	return b.commit()
}

func (b *baseOS) commit() error {
	next := b.table
	old, tried := next.active(), next.spare()
	old.State, tried.State = deviceapi.SlotUnused, deviceapi.SlotActive
	next.Final, next.Reason = tried.Version, ""
	next.Unreported = b.defects.rollbackIfUnreported
	if err := b.save(next); err != nil {
		return err
	}
	slog.Info("update committed", "version", next.Final)
	return nil
}

// reported notes that the controller holds the present status.
func (b *baseOS) reported() {
	if b.table.Unreported {
		b.table.Unreported = false
		_ = b.save(b.table) // The next pass saves it again.
	}
}

// failure says why the ordered version is not on its way, or is empty.
func (b *baseOS) failure() deviceapi.Reason {
	if b.ordered != "" && b.ordered == b.table.Rejected {
		return b.table.Reason
	}
	return b.obstacle
}

func (b *baseOS) status() deviceapi.OS {
	status := deviceapi.OS{Version: b.table.Final, Slots: b.table.Slots}
	if b.onTrial() {
		status.Version = b.running()
	}
	if b.ordered == "" {
		return status
	}
	update := deviceapi.Update{Version: b.ordered, State: deviceapi.UpdateWaiting}
	switch {
	case b.ordered == status.Version && b.ordered == b.table.Final:
		update.State = deviceapi.UpdateCommitted
	case b.ordered == status.Version:
		update.State = deviceapi.UpdateTrial
	case b.rebooting:
		update.State = deviceapi.UpdateRebooting
	case b.failure() != "":
		update.State, update.Reason = deviceapi.UpdateFailed, b.failure()
	}
	status.Update = &update
	return status
}
