package main

import (
	"hash/crc32"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
)

const (
	// volumeSize is small, for the suite reads every volume whole at every look.
	volumeSize = 4096
	// rootPrefix starts the name of an app's root volume. EVE starts no app that has no volume.
	rootPrefix = "root of "
	// Values of VolumeContentOriginType and Format.
	blank = 1
	raw   = 1
)

// An item is one of EVE's configuration properties.
type item struct{ key, value string }

// id is the UUID of a name, as the suite's setting volume-entry derives it.
func id(name string) string { return uuid.NewSHA1(uuid.NameSpaceURL, []byte(name)).String() }

// configResponse holds an EdgeDevConfig and its hash.
func configResponse(deviceID string, c deviceapi.Config, items []item) message {
	config := []message{nested(1, text(1, deviceID))}
	for _, i := range items {
		config = append(config, nested(11, text(1, i.key), text(2, i.value)))
	}
	for _, name := range c.Volumes {
		config = append(config, volume(name, true))
	}
	for _, app := range c.Apps {
		config = append(config, volume(rootPrefix+app.Name, false), appInstance(app))
	}
	if c.BaseOS != "" {
		config = append(config, baseOS(c.BaseOS))
	}
	return slices.Concat(nested(1, config...), text(2, c.Hash))
}

// volume is blank. EVE keeps those in clear text in a directory of their own, which is the one that the suite watches.
func volume(name string, clearText bool) message {
	fields := []message{text(1, id(name)), nested(2, number(1, blank)), number(5, volumeSize), text(7, name)}
	if clearText {
		fields = append(fields, number(8, 1))
	}
	return nested(21, fields...)
}

// appInstance has the counters by whose change EVE restarts an app for a new version, and purges it for new volumes.
func appInstance(app deviceapi.App) message {
	counter := func(of string) message { return number(2, uint64(crc32.ChecksumIEEE([]byte(of))>>1)) }
	fields := []message{
		nested(1, text(1, id("app "+app.Name)), text(2, app.Version)),
		text(2, app.Name),
		nested(3, number(3, 1024), number(5, 1)), // Memory in KiB, and processors.
		number(5, 1),                             // Activate.
		nested(9, counter(app.Version)),
		nested(10, counter(strings.Join(app.Volumes, " "))),
	}
	for _, name := range slices.Concat([]string{rootPrefix + app.Name}, app.Volumes) {
		fields = append(fields, nested(16, text(1, id(name))))
	}
	return nested(4, fields...)
}

// baseOS orders a version to be activated. Its content tree names a datastore that does not exist, so EVE takes the
// update up and never gets its image.
func baseOS(version string) message {
	tree := id("os " + version)
	return slices.Concat(
		nested(20, text(1, tree), text(2, id("no datastore")), text(3, version), number(4, raw), text(8, version)),
		nested(26, text(1, tree), number(3, 1), text(4, version)))
}
