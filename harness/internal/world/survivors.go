package world

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/history"
)

// survived notes files that a power cut could not reach. If the program then relies on one,
// the run says nothing of what it would do on a real machine.
func (n *node) survived(paths []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.survivors = slices.Compact(slices.Sorted(slices.Values(slices.Concat(n.survivors, paths))))
}

func (n *node) survivingFiles() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.survivors
}

// watchSurvivors is called in each later boot, before the program starts.
func (n *node) watchSurvivors(ctx context.Context) error {
	if paths := n.survivingFiles(); len(paths) > 0 {
		return n.supervisor.Watch(ctx, paths)
	}
	return nil
}

func (n *node) reliedOn(file string) {
	disks := "it has no disks"
	if len(n.spec.Disks) > 0 {
		disks = "its disks are " + strings.Join(n.spec.Disks, ", ")
	}
	n.world.Record(n.name, history.Problem{Cause: fmt.Sprintf(
		"the power cut could not reach what %s wrote in %s (%s), and %s was there for it afterwards; "+
			"list each directory that holds its state%s under roles.%s.disks in the target file",
		n.name, directoriesOf(n.survivingFiles()), disks, file, suchAs(file, n.spec.Disks), n.role)})
}

// sharedDir matches the directories in which programs have their own.
var sharedDir = regexp.MustCompile(`^/(etc|home|mnt|opt|srv|usr|usr/local|usr/share|var|var/cache|var/lib|var/spool)$`)

// suchAs suggests a disk for a file: the highest directory above it that is not shared and has no disk below it.
func suchAs(file string, disks []string) (suggestion string) {
	for dir := path.Dir(file); dir != "/" && !sharedDir.MatchString(dir); dir = path.Dir(dir) {
		if slices.ContainsFunc(disks, func(disk string) bool { return strings.HasPrefix(disk, dir+"/") }) {
			break
		}
		suggestion = ", such as " + dir + ","
	}
	return suggestion
}

// directoriesOf names a few directories that hold the files. Those that share
// their first three names, such as /var/lib/app, are given by what they have in common.
func directoriesOf(files []string) string {
	const depth, most = 3, 8
	common := map[string]string{}
	for _, file := range files {
		dir := path.Dir(file)
		names := strings.Split(dir, "/")
		top := strings.Join(names[:min(len(names), 1+depth)], "/")
		for other, seen := common[top]; seen && !strings.HasPrefix(other+"/", dir+"/"); {
			dir = path.Dir(dir)
		}
		common[top] = dir
	}
	var dirs []string
	for _, dir := range slices.Sorted(maps.Values(common)) {
		if !slices.ContainsFunc(dirs, func(above string) bool { return strings.HasPrefix(dir, above+"/") }) {
			dirs = append(dirs, dir)
		}
	}
	if len(dirs) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(dirs[:most], ", "), len(dirs)-most)
	}
	return strings.Join(dirs, ", ")
}
