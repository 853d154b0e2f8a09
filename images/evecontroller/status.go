package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
)

// Values of ZSwState.
const (
	running       = 7
	createdVolume = 15
)

// A status holds the last that EVE said of the device, and of each app and volume by its UUID. EVE sends them apart.
type status struct {
	device        message
	apps, volumes map[string]message
}

// note takes in a ZInfoMsg, and reports whether it was of one of those three kinds.
func (s *status) note(info message) bool {
	if s.apps == nil {
		s.apps, s.volumes = map[string]message{}, map[string]message{}
	}
	switch device, app, volume := info.get(3), info.get(5), info.get(13); {
	case device != nil:
		s.device = device
	case app != nil:
		s.apps[string(app.get(1))] = app
	case volume != nil:
		s.volumes[string(volume.get(1))] = volume
	default:
		return false
	}
	return true
}

// report puts them together. EVE reports a deletion as a UUID with no state, which adds nothing here.
func (s *status) report(desiredOS string) deviceapi.Report {
	r := deviceapi.Report{OS: s.os(desiredOS)}
	complain := func(item string, errorInfo message) {
		if reason := string(errorInfo.get(1)); reason != "" {
			r.Errors = append(r.Errors, deviceapi.Problem{Item: item, Reason: reason})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.apps)) {
		app := s.apps[key]
		name := string(app.get(7))
		if complain("app/"+name, app.get(14)); app.number(15) == running {
			r.Apps = append(r.Apps, deviceapi.App{Name: name, Version: string(app.get(2))})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.volumes)) {
		volume := s.volumes[key]
		name := string(volume.get(2))
		if strings.HasPrefix(name, rootPrefix) {
			continue
		}
		if complain("volume/"+name, volume.get(7)); volume.number(5) == createdVolume {
			r.Volumes = append(r.Volumes, name)
		}
	}
	return r
}

// os reads the device's list of ZInfoDevSW, which starts with the partition that runs.
func (s *status) os(desired string) (os deviceapi.OS) {
	for i, image := range s.device.all(19) {
		version, failure := string(image.get(7)), string(image.get(9).get(1))
		if i == 0 {
			os.Version = version
		}
		if version != desired || desired == "" {
			continue
		}
		os.Update = &deviceapi.Update{Version: version, State: deviceapi.UpdateWaiting}
		switch {
		case failure != "":
			os.Update.State, os.Update.Reason = deviceapi.UpdateFailed, deviceapi.Reason(failure)
		case i == 0:
			os.Update.State = deviceapi.UpdateCommitted
		}
	}
	return os
}
