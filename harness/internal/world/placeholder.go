package world

import (
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/aftershock/aftershock/harness/internal/pki"
	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/internal/yamlfile"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/harness/suite"
)

// issue works out the placeholders that stay the same for all of a node's boots.
func (n *node) issue(ctx context.Context, ca *pki.Authority) error {
	spec, identity := n.world.spec, n.spec.Identity
	names := []string{n.addr().String(), "localhost", "127.0.0.1"}
	for _, r := range n.routes {
		if r.to == n && r.link.Service.Name != "" {
			names = append(names, r.hosts()...)
		}
	}
	serving, err := ca.Serving(n.name, names...)
	if err != nil {
		return err
	}
	if identity.User != "" {
		if n.client, err = ca.Client(identity.User, identity.Groups...); err != nil {
			return err
		}
	}
	kubeconfig := pki.Kubeconfig{CA: ca.Cert, Client: n.client}
	if namespace, name, ok := strings.Cut(identity.ServiceAccount, "/"); ok {
		kubeconfig.Namespace = namespace
		if kubeconfig.Token, err = requestToken(ctx, n.world.Cluster(), namespace, name); err != nil {
			return fmt.Errorf("a token for the service account %s, which the target's objects must create: %w", identity.ServiceAccount, err)
		}
	}

	n.values = map[string]string{
		"node": n.name, "node.address": n.addr().String(),
		"ca":          string(ca.Cert),
		"client.cert": string(n.client.Cert), "client.key": string(n.client.Key),
		"serving.cert": string(serving.Cert), "serving.key": string(serving.Key),
		"token": kubeconfig.Token, "namespace": kubeconfig.Namespace,
		"defects": strings.Join(spec.Defects, ","),
	}
	for name, option := range spec.Target.Options {
		n.values["option."+name] = option.Default
	}
	for name, value := range spec.Scenario.Options {
		n.values["option."+name] = yamlfile.ExpandEnv(value)
	}
	for name, value := range spec.Target.Settings {
		n.values["setting."+name] = value
	}
	for _, name := range spec.Target.Private.Variables {
		n.values["env."+name] = os.Getenv(name)
	}
	for _, e := range n.world.topology.endpoints(n.role) {
		prefix, port := "link."+e.link.Name, strconv.Itoa(e.port)
		address := net.JoinHostPort(e.host, port)
		n.values[prefix+"."+e.host] = address
		if e.to == n {
			n.values[prefix+".self"] = address
		}
		if _, set := n.values[prefix]; !set {
			n.values[prefix], n.values[prefix+".host"], n.values[prefix+".port"] = address, e.host, port
		}
		if e.link.To == suite.APIServer && kubeconfig.Server == "" {
			kubeconfig.Server = "https://" + address
		}
	}
	text, err := kubeconfig.Text()
	n.values["kubeconfig"] = string(text)
	return err
}

func requestToken(ctx context.Context, config *rest.Config, namespace, name string) (string, error) {
	client, err := corev1.NewForConfig(config)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// No kubelet renews it, so it must outlast every skip of time.
	seconds := int64(2 * step.MaxClockMove / time.Second)
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: &seconds}}
	reply, err := client.ServiceAccounts(namespace).CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return reply.Status.Token, nil
}

func (n *node) expand(text string) (string, error) {
	return target.Expand(text, func(name string) (string, error) {
		if value, ok := n.values[name]; ok {
			return value, nil
		}
		return "", fmt.Errorf("${%s} has no value on %s; take it out of the target file", name, n.name)
	})
}
