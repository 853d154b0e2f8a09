package main

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// An appNetworkConfig is zedmanager's request for an app's network.
type appNetworkConfig struct {
	UUIDandVersion identity
	DisplayName    string
	Activate       bool
}

type identity struct{ UUID, Version string }

// standIn publishes for the agents that need a machine: nim, vaultmgr, verifier, zedrouter and domainmgr.
func standIn(ctx context.Context, g *errgroup.Group, b bus, address string) error {
	// EVE sends nothing through a port that has no name server. It is never asked, if /config/server is an address.
	port := object{
		"IfName": "eth0", "Logicallabel": "eth0", "IsMgmt": true, "IsL3Port": true, "Up": true,
		"AddrInfoList": []object{{"Addr": address}}, "DNSServers": []string{"127.0.0.1"},
	}
	const vault = "Application Data Store"
	topics := map[string]*publication{}
	for _, t := range []struct {
		agent, topic, key string
		value             object
	}{
		{"nim", "DeviceNetworkStatus", "global", object{"Version": 1, "Ports": []object{port}}},
		{"vaultmgr", "VaultStatus", vault, object{"Name": vault, "ConversionComplete": true}},
		{"domainmgr", "Capabilities", "global", object{}},
		{agent: "verifier", topic: "VerifyImageStatus"},
		{agent: "zedrouter", topic: "AppNetworkStatus"},
		{agent: "domainmgr", topic: "DomainStatus"},
	} {
		p, err := b.publish(ctx, t.agent, t.topic)
		if err != nil {
			return err
		}
		p.set(t.key, t.value)
		topics[t.topic] = p
	}
	g.Go(func() error {
		return subscribe(ctx, b, "zedmanager", "AppNetworkConfig", func(key string, c *appNetworkConfig) error {
			var status object
			if c != nil {
				status = object{"UUIDandVersion": c.UUIDandVersion, "DisplayName": c.DisplayName, "Activated": c.Activate}
			}
			topics["AppNetworkStatus"].set(key, status)
			return nil
		})
	})
	g.Go(func() error { return runDomains(ctx, b, topics["DomainStatus"]) })
	return nil
}
