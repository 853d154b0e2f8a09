package install

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// A program is a Deployment or StatefulSet on its way to a role.
type program struct {
	*importer
	name      string
	object    *unstructured.Unstructured
	template  corev1.PodTemplateSpec
	container corev1.Container
	ports     map[string]int
	// servesOurs is set if it has the node's certificate in place of one that the manifest leaves to others.
	servesOurs bool
}

var (
	likely   = regexp.MustCompile(`operator|controller|manager`)
	unlikely = regexp.MustCompile(`webhook|admission|injector|proxy|metrics|exporter|dashboard`)
)

// promise ranks a name by how much it sounds like an operator's.
func promise(name string) int {
	return len(likely.FindAllString(name, 1)) - 2*len(unlikely.FindAllString(name, 1))
}

// choose finds the programs, and names their roles.
func (m *importer) choose(only, role string) error {
	var names []string
	for _, o := range m.all {
		if kind := o.GroupVersionKind(); kind.Group != "apps" || kind.Kind != "Deployment" && kind.Kind != "StatefulSet" {
			continue
		}
		names = append(names, o.GetName())
		replicas, given, _ := unstructured.NestedNumberAsFloat64(o.Object, "spec", "replicas")
		if o.GetName() != only && (only != "" || given && replicas == 0) {
			continue
		}
		p := &program{importer: m, object: o, ports: map[string]int{}}
		if err := p.readTemplate(); err != nil {
			return fmt.Errorf("the pod template of %s: %w; correct it", o.GetName(), err)
		}
		m.programs = append(m.programs, p)
	}
	switch {
	case len(m.programs) > 0:
	case only != "" && len(names) > 0:
		return fmt.Errorf("it holds no Deployment %q; use one of: %s", only, strings.Join(names, ", "))
	default:
		return errors.New("it holds no Deployment that has a replica; " +
			"give the manifest that installs the operator, with its CRDs and RBAC")
	}
	slices.SortStableFunc(m.programs, func(a, b *program) int { return promise(b.object.GetName()) - promise(a.object.GetName()) })
	m.programs[0].name = role
	taken := []string{role, "leader", "apiserver", "kubernetes"}
	for _, p := range m.programs[1:] {
		p.name = shortName(p.object.GetName(), m.programs[0].object.GetName())
		for slices.Contains(taken, p.name) {
			p.name += "-too"
		}
		taken = append(taken, p.name)
	}
	if len(m.programs) > 1 {
		m.note("%s is the role %s, and the others are extra roles; --deployment runs one alone", m.programs[0].object.GetName(), role)
	}
	return nil
}

var roleName = regexp.MustCompile(`[a-z]([a-z0-9-]{0,30}[a-z0-9])?`)

// shortName leaves out the first words that a name shares with the operator's.
func shortName(name, operator string) string {
	words, shared := strings.Split(strings.ReplaceAll(name, ".", "-"), "-"), strings.Split(operator, "-")
	for len(words) > 1 && len(shared) > 0 && words[0] == shared[0] {
		words, shared = words[1:], shared[1:]
	}
	return cmp.Or(roleName.FindString(strings.Join(words, "-")), "program")
}

// readTemplate picks the container that runs.
func (p *program) readTemplate() error {
	template, _, err := unstructured.NestedMap(p.object.Object, "spec", "template")
	if err != nil {
		return err
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(template, &p.template); err != nil {
		return err
	}
	pod := p.template.Spec
	if len(pod.Containers) == 0 {
		return errors.New("it has no container")
	}
	rank := func(c corev1.Container) int {
		if c.Name == p.template.Annotations["kubectl.kubernetes.io/default-container"] {
			return 2
		}
		return promise(c.Name)
	}
	p.container = slices.MaxFunc(pod.Containers, func(a, b corev1.Container) int { return rank(a) - rank(b) })
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		if c.Name != p.container.Name {
			p.note("left out the container %s of %s: only %s runs", c.Name, p.object.GetName(), p.container.Name)
		}
	}
	return nil
}

func (p *program) namespace() string { return namespaceOf(p.object) }

func (p *program) account() string {
	return cmp.Or(p.template.Spec.ServiceAccountName, p.template.Spec.DeprecatedServiceAccount, "default")
}
