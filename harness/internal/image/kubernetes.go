package image

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

const (
	etcdName              = "etcd"
	apiServerName         = "kube-apiserver"
	controllerManagerName = "kube-controller-manager"
)

var controlPlaneNames = []string{etcdName, apiServerName, controllerManagerName}

// Component is one program of the control plane.
type Component struct {
	Ref  string // its image, present in the engine
	Path string // its binary inside that image
}

// ControlPlane holds the images of a cluster that has no node.
type ControlPlane struct {
	Etcd, APIServer Component
	// Version is the Kubernetes release, such as v1.37.2.
	Version string
}

// ControlPlane returns the official images where the settings allow and they can be had, and built ones otherwise.
func (s *Store) ControlPlane(ctx context.Context) (ControlPlane, error) {
	version := cmp.Or(s.version, kubernetesVersion)
	var refs []string
	var recipes []recipe
	for _, name := range []string{etcdName, apiServerName} {
		r, err := s.recipe(name)
		if err != nil {
			return ControlPlane{}, err
		}
		recipes = append(recipes, r)
		refs = append(refs, s.upstream.registry+"/"+name+":"+componentTag(name, version))
	}
	refs, err := s.officialOrBuilt(ctx, refs, recipes)
	if err != nil {
		return ControlPlane{}, err
	}
	return ControlPlane{
		Etcd:      Component{Ref: refs[0], Path: componentPath(etcdName)},
		APIServer: Component{Ref: refs[1], Path: componentPath(apiServerName)},
		Version:   version,
	}, nil
}

// componentPath is where the official images keep their binary.
func componentPath(name string) string { return "/usr/local/bin/" + name }

func componentTag(name, version string) string {
	if name == etcdName {
		return etcdTag
	}
	return version
}

// officialOrBuilt returns either all of the official images, or all of the built ones, in the same order.
func (s *Store) officialOrBuilt(ctx context.Context, official []string, recipes []recipe) ([]string, error) {
	if s.version != "" && s.version != kubernetesVersion {
		if err := s.fetchAll(ctx, official); err != nil {
			return nil, fmt.Errorf("%s is %s, and only %s can be built from source: %w", envVersion, s.version, kubernetesVersion, err)
		}
		return official, nil
	}
	built := make([]string, len(recipes))
	for i, r := range recipes {
		built[i] = r.ref()
	}
	switch {
	case s.mode != modeBuild && s.hasAll(ctx, official):
		return official, nil
	case s.mode != modePull && s.hasAll(ctx, built):
		// A machine with no registry must not wait for one at every run.
		return built, nil
	}
	slow := slices.ContainsFunc(recipes, recipe.slow)
	if s.mode != modeBuild {
		err := s.fetchAll(ctx, official)
		switch {
		case err == nil:
			return official, nil
		case ctx.Err() != nil:
			return nil, err
		case s.mode == modePull, s.mode == modeAuto && slow:
			return nil, fmt.Errorf("%w; try again, or set %s=%s to compile Kubernetes instead, which takes up to 15 minutes "+
				"and, for kind, installs tools with apt-get", err, envMode, modePullOrBuild)
		}
		s.say("%v", err)
	}
	if slow {
		s.say("building Kubernetes %s from source; the first time takes up to 15 minutes on two cores", kubernetesVersion)
	}
	for _, r := range recipes {
		if _, err := s.build(ctx, r); err != nil {
			return nil, err
		}
	}
	return built, nil
}

func (s *Store) hasAll(ctx context.Context, refs []string) bool {
	for _, ref := range refs {
		if _, err := s.inspect(ctx, ref); err != nil {
			return false
		}
	}
	return true
}

func (s *Store) fetchAll(ctx context.Context, refs []string) error {
	for _, ref := range refs {
		if err := s.fetch(ctx, ref); err != nil {
			return err
		}
	}
	return nil
}

// kubernetesProgram describes etcd or a Kubernetes command. It depends on the pinned module files alone.
func (s *Store) kubernetesProgram(name string) (program, error) {
	p := program{name: name, pkg: "go.etcd.io/etcd/server/v3", files: map[string]string{}}
	if name != etcdName {
		p.pkg = "k8s.io/kubernetes/cmd/" + name
		p.ldflags = fmt.Sprintf("-X %[1]s.gitVersion=%[2]s -X %[1]s.gitMajor=1 -X %[1]s.gitMinor=%[3]s",
			"k8s.io/component-base/version", kubernetesVersion, strings.Split(kubernetesVersion, ".")[1])
	}
	for _, ext := range []string{".mod", ".sum"} {
		content, err := fs.ReadFile(s.source, harnessImages+"kubernetes/kubernetes"+ext)
		if err != nil {
			return p, err
		}
		p.files["go"+ext] = string(content)
	}
	return p, nil
}
