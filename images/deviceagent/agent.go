package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
)

var errReboot = errors.New("the device must reboot")

// agent does all its work in pass, on one goroutine. Each pass compares what is wanted with what
// exists, so work that failed is tried again without anyone having to remember it.
type agent struct {
	settings
	now         func() time.Time
	controller  *client
	checkpoints *checkpoints
	os          *baseOS
	volumes     *volumes
	apps        *apps

	// hash is never stored: a new process must be sent the whole config.
	hash    string
	receipt string
	online  bool
	// config is the one in use, from the controller or a checkpoint; nil if there is none yet.
	config *deviceapi.Config
	// taken is as much of config as is not deferred.
	taken     deviceapi.Spec
	deferring bool
	// mayCollect is set once the list of volumes is the controller's own. A checkpoint can be
	// older than the disk, so that a volume missing from it is no order to destroy data.
	mayCollect bool
	// workingSince is when config was first seen fully applied; zero while it is not.
	workingSince time.Time
	problems     problems
	// offered is the hash that the controller has sent since offeredAt.
	offered   string
	offeredAt time.Time
	// lockedOut is only ever set by lock-outlives-crash.
	lockedOut bool
	// halting is only ever set by purge-forgotten-at-boot.
	halting []string
}

func newAgent(s settings, now func() time.Time) (*agent, error) {
	if s.defects.skipAppsOnOSUpdate {
		s.policy = policy{silent: true}
	}
	system, err := bootOS(s, now)
	if err != nil {
		return nil, err
	}
	a := &agent{
		settings:    s,
		now:         now,
		controller:  newClient(s),
		checkpoints: openCheckpoints(s, now),
		os:          system,
		volumes:     &volumes{dir: filepath.Join(s.dataDir, "volumes")},
		problems:    problems{},
		online:      true,
	}
	if s.defects.lockOutlivesCrash {
		a.lockedOut = !takeLock(s)
	}
	a.apps, err = newApps(a.volumes.dir, s.stopGrace)
	return a, err
}

// takeLock is the defect lock-outlives-crash: it takes a lock of this boot for a sign that another agent runs.
func takeLock(s settings) bool {
	path := filepath.Join(filepath.Dir(s.osRelease), "agent.lock")
	holder, _ := os.ReadFile(path)
	return string(holder) != s.bootID && os.WriteFile(path, []byte(s.bootID), 0o644) == nil
}

// pass polls once and does all that can be done. Its only error is errReboot.
func (a *agent) pass(ctx context.Context) error {
	reply, contact := a.poll(ctx)
	if contact {
		a.onPoll()
		if reply.Config != nil {
			a.receive(*reply.Config)
		}
	}
	if a.config == nil {
		a.restore()
	}

	err := a.volumes.scan()
	a.problems.set("volumes", err)
	// Volumes that cannot be listed may well exist.
	a.problems.set("os", a.os.advance(contact, err != nil || len(a.volumes.present) > 0))
	a.onUpdateProgress()
	a.stopUnwanted()
	if !a.os.rebooting {
		a.startWanted()
	}

	if contact {
		a.proveConfig()
		a.sendReport(ctx, reply.ReportDigest)
	}
	if a.os.rebooting {
		return errReboot
	}
	return nil
}

func (a *agent) poll(ctx context.Context) (deviceapi.Reply, bool) {
	reply, err := a.controller.poll(ctx, deviceapi.Poll{Boot: a.bootID, Hash: a.hashToSend(), Ack: a.receipt})
	if online := err == nil; online != a.online {
		a.online = online
		slog.Info("contact with the controller changed", "online", online, "err", err)
	}
	if err == nil {
		a.receipt = reply.Receipt
	}
	return reply, a.online
}

// receive saves a config before acting on it, so that the device never does what a reboot would
// make it forget. Until that succeeds the old hash goes out, and the config comes again.
func (a *agent) receive(config deviceapi.Config) {
	if config.Hash != a.offered {
		a.offered, a.offeredAt = config.Hash, a.now()
	}
	bouncing := a.hash != "" && a.now().Sub(a.offeredAt) < a.debounce
	if config.Hash == a.hash || bouncing || a.lockedOut {
		return
	}
	if a.defects.purgeForgottenAtBoot && a.hash == "" {
		a.noteUnseenPurges(config)
	}
	if a.defects.hashStoredBeforeApply {
		a.hash = config.Hash
	}
	err := config.Validate()
	if err == nil {
		err = a.checkpoints.savePrimary(config)
	}
	a.problems.set("config", err)
	if err != nil {
		return
	}
	slog.Info("config received", "generation", config.Generation)
	a.hash, a.config, a.workingSince = config.Hash, &config, time.Time{}
	a.deferring = a.os.order(config.BaseOS)
	a.take()
}

// noteUnseenPurges is the defect purge-forgotten-at-boot. An app with new volumes waits for its old instance to halt,
// and nothing tells of one that ended with an earlier boot.
func (a *agent) noteUnseenPurges(config deviceapi.Config) {
	saved, _ := a.checkpoints.read(primaryCheckpoint)
	for _, app := range config.Apps {
		old, _ := saved.Config.App(app.Name)
		if len(old.Volumes) > 0 && len(app.Volumes) > 0 && old.Volumes[0] != app.Volumes[0] {
			a.halting = append(a.halting, app.Name)
		}
	}
}

// restore runs a checkpoint's apps until the controller is heard. It orders no OS: the version
// in a backup may be the one that the device has just left.
func (a *agent) restore() {
	config, source := a.checkpoints.load(a.bootReason == "watchdog" || a.os.fellBack())
	if source == noCheckpoint {
		if a.defects.lostStateMeansEmpty {
			a.mayCollect = true
		}
		return
	}
	slog.Info("config restored", "checkpoint", source, "generation", config.Generation)
	a.config, a.taken, a.mayCollect = &config, config.Spec, false
	if a.defects.staleBackupCollectsVolumes && source == backupCheckpoint {
		a.mayCollect = true
	}
}

// proveConfig makes the config the backup once it has worked for a while, in contact.
func (a *agent) proveConfig() {
	if a.config == nil || a.config.Hash != a.hash || a.deferring || a.os.unsettled() || !a.allRunning() {
		a.workingSince = time.Time{}
		return
	}
	if a.workingSince.IsZero() {
		a.workingSince = a.now()
	}
	if a.now().Sub(a.workingSince) >= a.backupAfter {
		a.problems.set("backup", a.checkpoints.saveBackup(*a.config))
	}
}
