package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/moby/moby/client/pkg/versions"
)

const (
	oldestAPI = "1.41"

	// One kind node gets by on these. The remedy gives room for several.
	leastInotifyInstances, leastInotifyWatches = 128, 65536

	gigabyte = 1 << 30
	// Runs need the first. A build of Kubernetes, with Go's caches, needs the second.
	leastSpace, spaceToBuild = 1 * gigabyte, 10 * gigabyte
)

func (f facts) checks() []Check {
	return []Check{
		f.checkEngine(), f.checkVersion(), f.checkPrivileges(), f.checkCgroups(), f.checkFUSE(),
		f.checkInotify(), f.checkDisk(), f.checkTools(), f.checkImages(), f.checkLeftovers(),
	}
}

func (f facts) checkEngine() Check {
	detail := fmt.Sprintf("%s at %s", f.platform, f.endpoint)
	switch {
	case f.platform.OS != "linux":
		return Check{"engine", Failed, detail, "Switch the engine to Linux containers."}
	case !f.local:
		return Check{"engine", Warning, detail + "; published ports listen on all of its interfaces", "Use a remote engine only on a network that you trust."}
	}
	return Check{"engine", OK, detail, ""}
}

func (f facts) checkVersion() Check {
	detail := fmt.Sprintf("%s, API %s", f.info.ServerVersion, f.api)
	if versions.LessThan(f.api, oldestAPI) {
		return Check{"version", Failed, detail, "Upgrade to Docker 20.10 or later, and unset DOCKER_API_VERSION."}
	}
	return Check{"version", OK, detail, ""}
}

func (f facts) checkPrivileges() Check {
	switch {
	case f.plain != nil:
		return Check{"privileges", Failed, "the engine starts no container: " + f.plain.Error(), "Repair the engine until `docker run` works."}
	case f.privileged == nil:
		return Check{"privileges", OK, "the engine runs privileged containers", ""}
	case f.capable == nil:
		return Check{"privileges", OK, "the engine refuses privileged containers; kind's node gets SYS_ADMIN, NET_ADMIN and SYS_PTRACE instead", ""}
	}
	return Check{
		"privileges", Failed, "a kind node cannot start: " + f.capable.Error(),
		"Use an engine that grants SYS_ADMIN, NET_ADMIN and SYS_PTRACE.",
	}
}

func (f facts) checkCgroups() Check {
	detail := fmt.Sprintf("version %s, driver %s", f.info.CgroupVersion, f.info.CgroupDriver)
	// Podman says that it has no cpu controller even where it has one.
	cpu := f.info.CPUShares || f.podman
	if f.info.CgroupDriver == "none" || !f.info.MemoryLimit || !f.info.PidsLimit || !cpu {
		return Check{
			"cgroups", Warning, detail + "; kind needs the cpu, memory and pids controllers, and one is missing",
			"Use --cluster lite, or enable them. A rootless engine needs cgroup v2 and Delegate=yes in user@.service.",
		}
	}
	return Check{"cgroups", OK, detail, ""}
}

func (f facts) checkFUSE() Check {
	if f.plain != nil {
		return Check{"fuse", Unknown, "the engine starts no container", "Mend that first."}
	}
	if f.fuse != nil {
		return Check{
			"fuse", Failed, "a node with a disk cannot start: " + f.fuse.Error(),
			"Run `sudo modprobe fuse` on the engine's host, and let containers have /dev/fuse and SYS_ADMIN.",
		}
	}
	return Check{"fuse", OK, "containers can have /dev/fuse and SYS_ADMIN", ""}
}

func (f facts) checkInotify() Check {
	const remedy = "For kind, run `sudo sysctl fs.inotify.max_user_instances=512 fs.inotify.max_user_watches=524288` on the engine's host."
	detail := fmt.Sprintf("%d instances, %d watches", f.inotifyInstances, f.inotifyWatches)
	switch {
	case f.inotifyInstances == 0:
		return Check{"inotify", Unknown, "the engine's kernel is not this machine's", remedy}
	case f.inotifyInstances < leastInotifyInstances || f.inotifyWatches < leastInotifyWatches:
		return Check{"inotify", Warning, detail + `; a kind node may fail with "too many open files"`, remedy}
	}
	return Check{"inotify", OK, detail, ""}
}

func (f facts) checkDisk() Check {
	if len(f.spaces) == 0 {
		return Check{"disk", Unknown, "no directory could be measured", "Check by hand that 10 GB are free."}
	}
	var parts []string
	least := f.spaces[0]
	for _, s := range f.spaces {
		parts = append(parts, fmt.Sprintf("%.1f GB free in %s", float64(s.free)/gigabyte, s.dir))
		if s.free < least.free {
			least = s
		}
	}
	detail, remedy := strings.Join(parts, ", "), "Make room in "+least.dir+": runs need 1 GB, and a first build of the images 10 GB."
	switch {
	case least.free < leastSpace:
		return Check{"disk", Failed, detail, remedy}
	case least.free < spaceToBuild && len(f.missingImages) > 0:
		return Check{"disk", Warning, detail, remedy}
	}
	return Check{"disk", OK, detail, ""}
}

func (f facts) checkTools() Check {
	switch {
	case slices.Contains(f.missingTools, "go"):
		return Check{"tools", Failed, "go is not on the PATH", "Install Go: it builds the supervisor, the proxy and the reference images."}
	case len(f.missingTools) > 0:
		return Check{"tools", Warning, f.missingTools[0] + " is not on the PATH, and kind runs it", "Install it, or use --cluster lite."}
	}
	return Check{"tools", OK, "on the PATH: " + strings.Join(f.tools, ", "), ""}
}

func (f facts) checkImages() Check {
	switch {
	case f.imageSettings != nil:
		return Check{"images", Failed, f.imageSettings.Error(), "Correct that setting, or unset it."}
	case len(f.missingImages) > 0:
		return Check{
			"images", Warning, "not in the engine yet: " + strings.Join(f.missingImages, ", "),
			"The first run that needs one gets it. With no registry in reach, set AFTERSHOCK_IMAGES=build.",
		}
	}
	return Check{"images", OK, "the engine has a version of each; one whose source has changed is built again", ""}
}

func (f facts) checkLeftovers() Check {
	if f.leftovers > 0 {
		return Check{"leftovers", Warning, fmt.Sprintf("containers, networks and volumes of commands that have ended: %d", f.leftovers), "Run `aftershock clean`."}
	}
	return Check{"leftovers", OK, "no earlier command left anything", ""}
}
