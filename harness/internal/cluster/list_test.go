package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/aftershock/aftershock/harness/internal/cluster/etcd"
)

func TestWhichResourcesAreListedAgain(t *testing.T) {
	pods, nodes := schema.GroupVersionResource{Resource: "pods"}, schema.GroupVersionResource{Resource: "nodes"}
	widgets := schema.GroupVersionResource{Group: "example.com", Resource: "widgets"}
	resources := []schema.GroupVersionResource{pods, nodes, widgets}
	last := lists{pods: {{pods, "default", "a"}: {ResourceVersion: "5"}}, nodes: {}, widgets: {}}
	and := func(key string) etcd.Keys { return etcd.Keys{"5": "pods/default/a", "9": key} }
	for name, c := range map[string]struct {
		keys  etcd.Keys
		again []schema.GroupVersionResource
	}{
		"no object changed":           {and("masterleases/10.0.0.1"), nil},
		"one was written":             {etcd.Keys{"6": "pods/default/a"}, resources[:1]},
		"one was deleted":             {etcd.Keys{}, resources[:1]},
		"one is new":                  {and("pods/nodes/b"), resources[:1]},
		"etcd has another name":       {and("minions/a"), resources[1:2]},
		"it is a custom resource":     {and("example.com/widgets/default/a"), resources[2:]},
		"its resource cannot be told": {and("gadgets/pods/a"), resources},
	} {
		var again []schema.GroupVersionResource
		holding := last.current(resources, c.keys)
		for _, r := range resources {
			if holding[r] == nil {
				again = append(again, r)
			}
		}
		assert.Equal(t, c.again, again, name)
	}
}
