package world

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// openWebhook opens a route from the API server, which finds it as the one endpoint of the link's Service.
// The link only passes bytes, so the API server checks the program's own certificate.
func (w *World) openWebhook(ctx context.Context, r *route) error {
	outside, err := w.testbed.outsideAddr(ctx)
	if err != nil {
		return err
	}
	listening, err := w.proxy.client.CreateLink(ctx, linkapi.Link{
		Name: r.name, Listen: netip.AddrPortFrom(outside, 0).String(), Upstream: r.to.address(r.to.spec.Ports[r.link.Port]),
	})
	if err != nil {
		return err
	}
	address, err := netip.ParseAddrPort(listening)
	if err != nil {
		return err
	}
	client, err := kubernetes.NewForConfig(w.Cluster())
	if err != nil {
		return err
	}
	s := r.link.Service
	service, err := client.CoreV1().Services(s.Namespace).Get(ctx, s.Name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("the Service of the link %s: %w", r.link.Name, err)
	}
	i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return int(p.Port) == s.Port })
	if i < 0 {
		return fmt.Errorf("the Service of the link %s has no port %d; add it to the target's objects", r.link.Name, s.Port)
	}
	_, err = client.DiscoveryV1().EndpointSlices(s.Namespace).Create(ctx, &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{
			Name:   fmt.Sprintf("%s-%d", s.Name, s.Port),
			Labels: map[string]string{discoveryv1.LabelServiceName: s.Name, discoveryv1.LabelManagedBy: "aftershock"},
		},
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints: []discoveryv1.Endpoint{{
			Addresses: []string{outside.String()}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)},
		}},
		Ports: []discoveryv1.EndpointPort{{Name: &service.Spec.Ports[i].Name, Port: new(int32(address.Port()))}},
	}, metav1.CreateOptions{})
	return err
}

// outsideAddr is the proxy's address on the cluster's network.
func (s *testbed) outsideAddr(ctx context.Context) (netip.Addr, error) {
	info, err := s.proxy.Inspect(ctx)
	if err != nil {
		return netip.Addr{}, err
	}
	attached := info.NetworkSettings.Networks[s.outside]
	if attached == nil {
		return netip.Addr{}, fmt.Errorf("the proxy is not on the network %s", s.outside)
	}
	return attached.IPAddress, nil
}
