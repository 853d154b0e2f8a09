package install

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/aftershock/aftershock/harness"
)

const (
	webhookPort = 443
	// injectCA has the harness, as it would cert-manager, fill in a webhook's caBundle.
	injectCA = "cert-manager.io/inject-ca-from"
)

// A servicePort is a port of a Service, and the program behind it.
type servicePort struct {
	corev1.ServicePort
	namespace, service string
	to                 *program
}

func (s servicePort) String() string { return fmt.Sprintf("%s/%s:%d", s.namespace, s.service, s.Port) }

func (s servicePort) named(word string) bool {
	return strings.Contains(s.service+" "+s.Name+" "+s.TargetPort.String(), word)
}

// servicePorts returns those that lead to a container that runs.
func (m *importer) servicePorts() (all []servicePort) {
	for _, o := range m.ofKind("Service") {
		spec := typed[corev1.Service](o).Spec
		i := slices.IndexFunc(m.programs, func(p *program) bool {
			selects := labels.SelectorFromSet(spec.Selector).Matches(labels.Set(p.template.Labels))
			return selects && len(spec.Selector) > 0 && p.namespace() == namespaceOf(o)
		})
		for _, port := range spec.Ports {
			if port.TargetPort == (intstr.IntOrString{}) {
				port.TargetPort = intstr.FromInt32(port.Port)
			}
			if i >= 0 && m.programs[i].number(port.TargetPort) != 0 && cmp.Or(port.Protocol, "TCP") == "TCP" {
				all = append(all, servicePort{port, namespaceOf(o), o.GetName(), m.programs[i]})
			}
		}
	}
	return all
}

// link adds one, unless it is there. A search leaves a spare one alone.
func (m *importer) link(from string, s servicePort, spare bool) {
	number := s.to.number(s.TargetPort)
	port := fmt.Sprintf("port-%d", number)
	s.to.ports[port] = number
	name := from + "-" + s.to.name
	if from == harness.APIServer && s.to == m.programs[0] && m.links["apiserver-webhook"] == nil {
		name = "apiserver-webhook"
	}
	for _, other := range m.links {
		if other := other.(map[string]any); other["from"] == from && other["service"] == s.String() {
			return
		}
	}
	for m.links[name] != nil {
		name += fmt.Sprint("-", s.Port)
	}
	m.links[name] = map[string]any{"from": from, "to": s.to.name, "port": port, "service": s.String(), "spare": spare}
}

// linkWebhook reports whether the API server can be led to the program behind a webhook of o.
func (m *importer) linkWebhook(o *unstructured.Unstructured, config map[string]any) bool {
	namespace, name := text(config, "service", "namespace"), text(config, "service", "name")
	port, _, _ := unstructured.NestedNumberAsFloat64(config, "service", "port")
	if name != "" && m.find("Service", namespace, name) == nil {
		m.refuse(o, "its webhook is at the Service %s/%s; "+addIt, namespace, name)
	}
	for _, s := range m.servicePorts() {
		if s.namespace != namespace || s.service != name || s.Port != cmp.Or(int32(port), webhookPort) {
			continue
		}
		m.link(harness.APIServer, s, false)
		// Old generators put a line break there, which the API server now refuses.
		if config["caBundle"] == "Cg==" {
			delete(config, "caBundle")
		}
		if s.to.servesOurs && o.GetAnnotations()[injectCA] == "" {
			o.SetAnnotations(labels.Merge(o.GetAnnotations(), labels.Set{injectCA: namespace + "/" + name}))
		}
		return true
	}
	return false
}

func (m *importer) linkAdmission(o *unstructured.Unstructured) {
	webhooks, _ := o.Object["webhooks"].([]any)
	o.Object["webhooks"] = slices.DeleteFunc(webhooks, func(item any) bool {
		webhook, _ := item.(map[string]any)
		config, _ := webhook["clientConfig"].(map[string]any)
		served := m.linkWebhook(o, config)
		if !served {
			m.note("left out the webhook %s: nothing that runs serves it, so write the workload's objects with their defaults", webhook["name"])
		}
		return !served
	})
}

func (m *importer) linkConversion(crd *unstructured.Unstructured) {
	found, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "conversion", "webhook", "clientConfig")
	if config, _ := found.(map[string]any); text(crd.Object, "spec", "conversion", "strategy") == "Webhook" && !m.linkWebhook(crd, config) {
		unstructured.RemoveNestedField(crd.Object, "spec", "conversion")
		m.note("left out the conversion webhook of %s: nothing that runs serves it, so use only its stored version", crd.GetName())
	}
}

// linkServices leads the API server to what may be a webhook that a program registers itself, and each
// program to the other Services.
func (m *importer) linkServices() {
	type call struct {
		from *program
		port int32
	}
	taken := map[call]bool{}
	for _, s := range m.servicePorts() {
		if s.named("metrics") {
			continue
		} else if s.Port == webhookPort || s.named("webhook") {
			m.link(harness.APIServer, s, false)
			continue
		}
		for _, from := range m.programs {
			switch c := (call{from, s.Port}); {
			case from == s.to:
			case taken[c]:
				m.note("left out the route from %s to the Service %s: another has that port", from.name, s)
			default:
				taken[c] = true
				m.link(from.name, s, !strings.Contains(fmt.Sprint(from.container.Args, from.env()), s.service))
			}
		}
	}
}
