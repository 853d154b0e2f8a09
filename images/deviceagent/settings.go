package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"time"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
	"github.com/aftershock/aftershock/images/internal/switches"
)

type settings struct {
	controller, device, listen string
	dataDir, osRelease         string
	bootID, bootReason         string
	factoryVersion             string
	rebootStatus               int

	pollInterval, pollTimeout time.Duration
	debounce, coolOff         time.Duration
	backupAfter, stopGrace    time.Duration
	trialPeriod, contactLimit time.Duration

	policy  policy
	defects defects
}

// defects are real-world bugs that can be switched on. With all of them off the agent is correct.
type defects struct {
	skipAppsOnOSUpdate         bool
	gateNotRetried             bool
	hashStoredBeforeApply      bool
	lostStateMeansEmpty        bool
	staleBackupCollectsVolumes bool
	checkpointExpires          bool
	commitBeforeTrial          bool
	coolOffByWallClock         bool
	lockOutlivesCrash          bool
	rollbackIfUnreported       bool
	purgeForgottenAtBoot       bool
}

func (d *defects) switches() switches.Board {
	return switches.Board{
		"skip-apps-on-os-update":        &d.skipAppsOnOSUpdate,
		"gate-not-retried":              &d.gateNotRetried,
		"hash-stored-before-apply":      &d.hashStoredBeforeApply,
		"lost-state-means-empty":        &d.lostStateMeansEmpty,
		"stale-backup-collects-volumes": &d.staleBackupCollectsVolumes,
		"checkpoint-expires":            &d.checkpointExpires,
		"commit-before-trial":           &d.commitBeforeTrial,
		"rollback-if-unreported":        &d.rollbackIfUnreported,
		"cool-off-by-wall-clock":        &d.coolOffByWallClock,
		"lock-outlives-crash":           &d.lockOutlivesCrash,
		// The controller is given the same list, and has this one.
		"late-heartbeat-undoes-reconnect": new(bool),
		"purge-forgotten-at-boot":         &d.purgeForgottenAtBoot,
	}
}

func parseSettings(args []string, usage io.Writer) (settings, error) {
	var s settings
	fs := flag.NewFlagSet("deviceagent", flag.ContinueOnError)
	fs.SetOutput(usage)
	fs.StringVar(&s.controller, "controller", "", "URL of the controller (required)")
	fs.StringVar(&s.device, "device", "device", "this device's name at the controller")
	fs.StringVar(&s.listen, "listen", ":8080", "address for GET /readyz")
	fs.StringVar(&s.dataDir, "data-dir", "/persist", "existing directory for checkpoints, volumes and OS slots")
	fs.StringVar(&s.osRelease, "os-release", "/run/os-release", "file in which the booted OS names its version")
	fs.StringVar(&s.bootID, "boot-id", "", "value that changes at each boot and at no other time (required)")
	fs.StringVar(&s.bootReason, "boot-reason", "", `why the device booted; "watchdog" calls for the backup checkpoint`)
	fs.StringVar(&s.factoryVersion, "factory-version", "15.0.0-kvm-amd64", "OS version of a new device")
	fs.IntVar(&s.rebootStatus, "reboot-status", 75, "exit status that asks for a reboot")
	fs.DurationVar(&s.pollInterval, "poll-interval", time.Minute, "pause between polls")
	fs.DurationVar(&s.pollTimeout, "poll-timeout", 30*time.Second, "time allowed for a poll or a report")
	fs.DurationVar(&s.debounce, "debounce", 0, "time for which an edit must stand before it is taken up")
	fs.DurationVar(&s.coolOff, "cool-off", 0, "time between an app's exit and its next start")
	fs.DurationVar(&s.backupAfter, "backup-after", 10*time.Minute, "time for which a config must work to become the backup")
	fs.DurationVar(&s.stopGrace, "stop-grace", 10*time.Second, "time between an app's SIGTERM and its SIGKILL")
	fs.DurationVar(&s.trialPeriod, "trial-period", 10*time.Minute, "contact with the controller that commits a new OS")
	fs.DurationVar(&s.contactLimit, "contact-limit", 5*time.Minute, "silence after which an OS on trial falls back")
	policies := fs.String("deferral-policy", defaultPolicy, "what becomes of apps deferred behind an OS update: any of "+s.policy.switches().String())
	defectList := fs.String("defects", "", "defects to turn on: any of "+s.defects.switches().String())
	if err := fs.Parse(args); err != nil {
		return s, err
	}
	if fs.NArg() > 0 {
		return s, fmt.Errorf("unexpected argument %q", fs.Arg(0))
	}
	return s, errors.Join(
		s.check(),
		s.policy.switches().TurnOn("deferral policy", *policies),
		s.defects.switches().TurnOn("defect", *defectList),
	)
}

func (s settings) check() error {
	if s.controller == "" || s.bootID == "" {
		return errors.New("--controller and --boot-id are required")
	}
	if min(s.pollInterval, s.pollTimeout, s.stopGrace, s.contactLimit) <= 0 {
		return errors.New("--poll-interval, --poll-timeout, --stop-grace and --contact-limit must be above zero")
	}
	return errors.Join(deviceapi.CheckName("device", s.device), deviceapi.CheckOSVersion(s.factoryVersion))
}
