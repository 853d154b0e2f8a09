package image

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	nodeName = "kind-node"
	// These folders of images/harness are parts of the node, and no images of their own.
	nodeInit  = "kindnode"
	nodePause = "pause"

	nodeInitPath = "/usr/local/bin/" + nodeInit
)

// Node is an image for a kind node.
type Node struct {
	// Ref is present in the engine.
	Ref string
	// Built is true of Aftershock's own node. That one has no systemd, and holds its control plane under Repository.
	Built bool
}

// Node returns the image that AFTERSHOCK_NODE_IMAGE names; or else kindest/node where the settings allow and it can be
// had; or else one built from source.
func (s *Store) Node(ctx context.Context) (Node, error) {
	ref, err := s.nodeRef(ctx)
	if err != nil {
		return Node{}, err
	}
	found, err := s.inspect(ctx, ref)
	if err != nil {
		return Node{}, err
	}
	return Node{Ref: ref, Built: found.Config != nil && found.Config.Labels[labelName] == nodeName}, nil
}

func (s *Store) nodeRef(ctx context.Context) (string, error) {
	if s.nodeImage != "" {
		ref, err := s.Resolve(ctx, s.nodeImage)
		if err != nil {
			return "", fmt.Errorf("%s: %w", envNodeImage, err)
		}
		return ref, nil
	}
	ref := s.upstream.node
	if s.version != "" {
		ref = s.upstream.nodeRepository + ":" + s.version
	}
	r, err := s.nodeRecipe()
	if err != nil {
		return "", err
	}
	refs, err := s.officialOrBuilt(ctx, []string{ref}, []recipe{r})
	if err != nil {
		return "", err
	}
	return refs[0], nil
}

// nodePart is a program in the node: either installed at path, or at that path in an inner image with this tag.
type nodePart struct {
	program
	path string
	tag  string
}

func (s *Store) nodeParts() ([]nodePart, error) {
	boot, initErr := s.program(nodeInit)
	pause, pauseErr := s.program(nodePause)
	if err := errors.Join(initErr, pauseErr); err != nil {
		return nil, err
	}
	parts := []nodePart{{program: boot, path: nodeInitPath}, {program: pause, path: "/pause", tag: pauseTag}}
	for _, name := range []string{etcdName, apiServerName, controllerManagerName, "kube-scheduler", "kubelet", "kubeadm", "kubectl"} {
		p, err := s.kubernetesProgram(name)
		if err != nil {
			return nil, err
		}
		part := nodePart{program: p, path: componentPath(name)}
		if name == etcdName || strings.HasPrefix(name, "kube-") {
			part.tag = componentTag(name, kubernetesVersion)
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// nodeFiles returns the node's configuration: images/harness/kindnode/root, laid over its root.
func (s *Store) nodeFiles() ([]entry, error) {
	const root = harnessImages + nodeInit + "/root"
	files := []entry{{path: "/kind/version", mode: 0o644, text: kubernetesVersion}}
	err := fs.WalkDir(s.source, root, func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		content, err := fs.ReadFile(s.source, name)
		files = append(files, entry{path: strings.TrimPrefix(name, root), mode: 0o644, text: string(content)})
		return err
	})
	return files, err
}

func (s *Store) nodeRecipe() (recipe, error) {
	parts, partsErr := s.nodeParts()
	files, filesErr := s.nodeFiles()
	if err := errors.Join(partsErr, filesErr); err != nil {
		return recipe{}, err
	}
	inputs, costly := []string{s.debianKey()}, []string{s.cachePath("debian", s.debianKey())}
	for _, part := range parts {
		built := part.key(s.arch)
		inputs = append(inputs, built, part.path, part.tag)
		if part.name != nodeInit && part.name != nodePause {
			costly = append(costly, s.cachePath(part.name, built))
		}
	}
	for _, file := range files {
		inputs = append(inputs, file.path, file.text)
	}
	assemble := func(ctx context.Context, scratch string) (v1.Image, error) {
		return s.assembleNode(ctx, scratch, parts, files)
	}
	return recipe{name: nodeName, key: key(inputs...), costly: costly, assemble: assemble}, nil
}

func (s *Store) assembleNode(ctx context.Context, scratch string, parts []nodePart, files []entry) (v1.Image, error) {
	// Debian comes first: a host that lacks its tools should say so before the long compile, not after.
	root, err := s.debianRoot(ctx)
	if err != nil {
		return nil, err
	}
	var kubernetes []entry
	for _, part := range parts {
		e, err := s.nodeEntry(ctx, scratch, part)
		if err != nil {
			return nil, err
		}
		if part.name == nodeInit {
			files = append(files, e)
		} else {
			kubernetes = append(kubernetes, e)
		}
	}
	// What changes most often is on top, so that versions of the node share their large layers.
	base, baseErr := openLayer(root)
	middle, middleErr := writeLayer(scratch, kubernetes...)
	top, topErr := writeLayer(scratch, files...)
	if err := errors.Join(baseErr, middleErr, topErr); err != nil {
		return nil, err
	}
	return s.stack(nodeName, nodeInitPath, base, middle, top)
}

// nodeEntry builds a part. An inner image becomes an archive, which the node imports when it first boots.
func (s *Store) nodeEntry(ctx context.Context, scratch string, part nodePart) (entry, error) {
	if part.tag == "" {
		binary, err := s.compile(ctx, part.program)
		return entry{path: part.path, mode: 0o755, from: binary}, err
	}
	img, err := s.programRecipe(part.program, part.path).assemble(ctx, scratch)
	if err != nil {
		return entry{}, err
	}
	archive, err := os.Create(filepath.Join(scratch, part.name+".tar"))
	if err != nil {
		return entry{}, err
	}
	err = errors.Join(writeArchive(archive, Repository+"/"+part.name+":"+part.tag, img), archive.Close())
	return entry{path: "/kind/images/" + part.name + ".tar", mode: 0o644, from: archive.Name()}, err
}
