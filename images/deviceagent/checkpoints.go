package main

import (
	"os"
	"path/filepath"
	"time"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
	"github.com/aftershock/aftershock/images/internal/statefile"
)

type checkpointName string

const (
	noCheckpoint      checkpointName = ""
	primaryCheckpoint checkpointName = "primary"
	backupCheckpoint  checkpointName = "backup"
)

type checkpoint struct {
	// Boot is the boot during which it was saved.
	Boot   string           `json:"boot"`
	Config deviceapi.Config `json:"config"`
}

// checkpoints are the saved configs: the latest one, and the latest that has proved itself.
type checkpoints struct {
	settings
	now func() time.Time
	// backup is what this process has made durable, which is all that it can vouch for.
	backup deviceapi.Config
}

func openCheckpoints(s settings, now func() time.Time) *checkpoints {
	return &checkpoints{settings: s, now: now}
}

func (c *checkpoints) path(name checkpointName) string {
	return filepath.Join(c.dataDir, "checkpoints", string(name)+".json")
}

func (c *checkpoints) savePrimary(config deviceapi.Config) error {
	return statefile.Save(c.path(primaryCheckpoint), checkpoint{c.bootID, config})
}

func (c *checkpoints) saveBackup(config deviceapi.Config) error {
	if config.Hash == c.backup.Hash {
		return nil
	}
	if err := statefile.Save(c.path(backupCheckpoint), checkpoint{c.bootID, config}); err != nil {
		return err
	}
	c.backup = config
	return nil
}

// load returns the checkpoint that the boot calls for, or else the other. After a bad boot the
// primary is suspect, unless the controller has sent it since and only the agent has restarted.
func (c *checkpoints) load(badBoot bool) (deviceapi.Config, checkpointName) {
	primary, havePrimary := c.read(primaryCheckpoint)
	if havePrimary && (!badBoot || primary.Boot == c.bootID) {
		return primary.Config, primaryCheckpoint
	}
	if backup, ok := c.read(backupCheckpoint); ok {
		return backup.Config, backupCheckpoint
	}
	if havePrimary {
		return primary.Config, primaryCheckpoint
	}
	return deviceapi.Config{}, noCheckpoint
}

// read accepts a checkpoint of any age: a device that has long been cut off needs it most.
func (c *checkpoints) read(name checkpointName) (checkpoint, bool) {
	if c.defects.checkpointExpires && c.olderThan(name, 7*24*time.Hour) {
		return checkpoint{}, false
	}
	saved, err := statefile.Load[checkpoint](c.path(name))
	return saved, err == nil && saved.Config.Validate() == nil
}

func (c *checkpoints) olderThan(name checkpointName, age time.Duration) bool {
	info, err := os.Stat(c.path(name))
	return err == nil && c.now().Sub(info.ModTime()) > age
}
