package world

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/target"
	"github.com/aftershock/aftershock/harness/suite"
)

type leaderIs string

func (l leaderIs) Resolve(context.Context, string) (string, error) { return string(l), nil }

// threeStores is a client, and three stores that call each other and the API server.
func threeStores() *topology {
	return newTopology(&suite.Suite{
		Roles: []suite.Role{{Name: "client"}, {Name: "store", Replicated: true}},
		Links: []suite.Link{
			{Name: "calls", From: "client", To: "store", Port: "data"},
			{Name: "peers", From: "store", To: "store", Port: "data"},
			{Name: "api", From: "client", To: suite.APIServer},
		},
	}, &target.Target{Roles: map[string]target.Role{"store": {Replicas: 3, Ports: map[string]int{"data": 80}}}})
}

func TestANameFindsANodeARoleOrAnAlias(t *testing.T) {
	top := threeStores()
	_, err := top.find(t.Context(), "leader")
	require.EqualError(t, err, `there is no node "leader"`)

	top.resolver = leaderIs("store-2")
	for name, want := range map[string][]*node{
		"store-1": top.nodes[1:2], "store": top.nodes[1:], "leader": top.nodes[2:3], EveryNode: top.nodes,
	} {
		found, err := top.find(t.Context(), name)
		require.NoError(t, err)
		assert.Equal(t, want, found, name)
	}

	top.resolver = leaderIs("store-9")
	_, err = top.find(t.Context(), "leader")
	require.EqualError(t, err, `leader stands for "store-9", and there is no such node`)
}

func TestRoutesAreFoundByEitherEnd(t *testing.T) {
	top := threeStores()
	names := func(link, node string) (all []string) {
		routes, err := top.findRoutes(t.Context(), link, node)
		require.NoError(t, err)
		for _, r := range routes {
			all = append(all, r.name)
		}
		return all
	}
	assert.Equal(t, []string{"api"}, names("api", ""))
	assert.Equal(t, []string{"calls (client to store-2)"}, names("calls", "store-2"))
	assert.Len(t, names("peers", ""), 6)
	assert.Len(t, names("peers", "store-1"), 4)
	assert.Len(t, top.nodes[1].routes, 5)

	_, err := top.findRoutes(t.Context(), "peers", "client")
	require.EqualError(t, err, `the link "peers" has no route from or to "client"`)
}

func TestEachFarEndHasAPortOfItsOwn(t *testing.T) {
	ports := map[string]int{}
	for _, e := range threeStores().endpoints("client") {
		ports[e.host] = e.port
	}
	assert.Equal(t, map[string]int{"store-1": 80, "store-2": 81, "store-3": 82, "kubernetes": 6443}, ports)
}
