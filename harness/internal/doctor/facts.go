package doctor

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"
	"github.com/shirou/gopsutil/v4/disk"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/harness/internal/image"
)

const (
	emptyImage    = image.Repository + "/empty:1"
	absentProgram = "/no-such-program"
)

// facts is what was seen, before any judgement.
type facts struct {
	endpoint, api string
	platform      engine.Platform
	local, podman bool
	info          system.Info
	// These are the engine's refusals of containers that ask for nothing, everything, a kind node's needs and a disk's.
	plain, privileged, capable, fuse error
	// The limits are zero where the engine has a kernel of its own.
	inotifyInstances, inotifyWatches   int
	spaces                             []space
	tools, missingTools, missingImages []string
	imageSettings                      error
	leftovers                          int
}

type space struct {
	dir  string
	free uint64
}

func gather(ctx context.Context, e *engine.Engine, roleImages []string) (facts, error) {
	f := facts{endpoint: e.Client.DaemonHost(), api: e.Client.ClientVersion(), platform: e.Platform, local: e.Local()}
	f.podman, f.tools = e.Podman, []string{e.Command()}
	if !image.Prebuilt(e.Platform.Arch) {
		f.tools = append(f.tools, "go")
	}
	if err := f.askEngine(ctx, e, roleImages); err != nil {
		return f, err
	}
	f.plain = probe(ctx, e, func(*container.HostConfig) {})
	f.privileged = probe(ctx, e, func(h *container.HostConfig) { h.Privileged = true })
	f.capable = probe(ctx, e, func(h *container.HostConfig) { h.CapAdd = []string{"SYS_ADMIN", "NET_ADMIN", "SYS_PTRACE"} })
	f.fuse = probe(ctx, e, func(h *container.HostConfig) {
		h.CapAdd, h.SecurityOpt = []string{"SYS_ADMIN"}, []string{"apparmor=unconfined"}
		h.Devices = []container.DeviceMapping{{PathOnHost: "/dev/fuse", PathInContainer: "/dev/fuse", CgroupPermissions: "rwm"}}
	})
	f.askHost(ctx)
	return f, ctx.Err()
}

func (f *facts) askEngine(ctx context.Context, e *engine.Engine, roleImages []string) error {
	ctx, cancel := context.WithTimeout(ctx, engine.Timeout)
	defer cancel()
	info, infoErr := e.Client.Info(ctx, client.InfoOptions{})
	images, imagesErr := e.Client.ImageList(ctx, client.ImageListOptions{})
	left, leftErr := e.Abandoned(ctx)
	if err := errors.Join(infoErr, imagesErr, leftErr); err != nil {
		return err
	}
	f.info, f.leftovers = info.Info, len(left)
	var refs []string
	for _, i := range images.Items {
		refs = slices.Concat(refs, i.RepoTags, i.RepoDigests)
	}
	f.imageSettings, f.missingImages = image.CheckSettings(), missing(roleImages, refs)
	return ensureEmptyImage(ctx, e)
}

// missing names what `aftershock images` would build or pull, and refs has neither built nor official.
func missing(roleImages, refs []string) []string {
	names := []string{"etcd", "kind-node", "kube-apiserver", "proxy", "supervisor"}
	for _, ref := range roleImages {
		if name, built := strings.CutPrefix(ref, image.Repository+"/"); built {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		official := "registry.k8s.io/" + name
		if name == "kind-node" {
			official = "kindest/node"
		}
		return slices.ContainsFunc(refs, func(ref string) bool {
			repository := ref[:max(strings.IndexAny(ref, ":@"), 0)]
			return repository == image.Repository+"/"+name || repository == official
		})
	})
}

func (f *facts) askHost(ctx context.Context) {
	for _, tool := range f.tools {
		if _, err := exec.LookPath(tool); err != nil {
			f.missingTools = append(f.missingTools, tool)
		}
	}
	dirs := []string{"."}
	if home, err := os.UserHomeDir(); err == nil {
		dirs = append(dirs, home)
	}
	if f.local && sysctl("kernel/osrelease") == f.info.KernelVersion {
		dirs = append(dirs, f.info.DockerRootDir)
		f.inotifyInstances, _ = strconv.Atoi(sysctl("fs/inotify/max_user_instances"))
		f.inotifyWatches, _ = strconv.Atoi(sysctl("fs/inotify/max_user_watches"))
	}
	for _, dir := range dirs {
		if usage, err := disk.UsageWithContext(ctx, dir); err == nil {
			f.spaces = append(f.spaces, space{dir, usage.Free})
		}
	}
}

// sysctl returns "" where there is no such setting.
func sysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + name)
	return strings.TrimSpace(string(value))
}

// probe returns the engine's refusal of a container with these settings. The program is the last thing
// that a runtime looks for, so its absence shows that all else was granted, with no image to build.
func probe(ctx context.Context, e *engine.Engine, settings func(*container.HostConfig)) error {
	c, err := e.Create(ctx, engine.Spec{Name: "doctor", Image: emptyImage, Entrypoint: []string{absentProgram}, HostConfig: settings})
	if err != nil {
		return err
	}
	if err = c.Start(ctx); err != nil && strings.Contains(err.Error(), absentProgram) {
		return nil
	}
	return err
}

func ensureEmptyImage(ctx context.Context, e *engine.Engine) error {
	if _, err := e.Client.ImageInspect(ctx, emptyImage); !errdefs.IsNotFound(err) {
		return err
	}
	emptyArchive := bytes.NewReader(make([]byte, 1024))
	reply, err := e.Client.ImageImport(ctx, client.ImageImportSource{Source: emptyArchive, SourceName: "-"}, emptyImage, client.ImageImportOptions{})
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, reply)
	return errors.Join(err, reply.Close())
}
