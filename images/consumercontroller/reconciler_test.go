package main

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/aftershock/aftershock/images/internal/consumertable"
)

func TestAConflictNamesThePluginAndTheHolder(t *testing.T) {
	c := newCluster(t, "")
	c.put("zoe", auth("", "shared"))
	c.put("amy", ConsumerSpec{Auth: map[string]Plugin{"hmacAuth": config(`{"access_key":"shared","secretKey":"t"}`)}})
	assert.Equal(t, []string{"zoe"}, c.pass())
	assert.Equal(t, metav1.ConditionTrue, c.condition("zoe").Status)
	got := c.condition("amy")
	got.LastTransitionTime = metav1.Time{}
	assert.Equal(t, metav1.Condition{
		Type: "Accepted", Status: "False", ObservedGeneration: 1, Reason: "Conflict",
		Message: "its hmacAuth credential is held by consumer zoe",
	}, got)
}

func TestOnlyTheSameNamespacePluginAndValueCollide(t *testing.T) {
	c := newCluster(t, "")
	for name, spec := range map[string]ConsumerSpec{"a": key("k"), "b": key("K"), "c": auth("", "k"), "zoo/d": key("k")} {
		spec.Filters = map[string]Plugin{"limitReq": config(`{"key":"k"}`)}
		c.put(name, spec)
	}
	assert.Equal(t, []string{"a", "b", "c", "d"}, c.pass())
}

func TestAConsumerGetsAllItsIndexesOrNone(t *testing.T) {
	c := newCluster(t, "")
	c.put("a", auth("", "h"))
	c.put("b", key("k"))
	c.put("c", key("k"))
	require.Equal(t, []string{"a", "b"}, c.pass())
	c.put("b", auth("k", "h"))
	assert.Equal(t, []string{"a", "c"}, c.pass())
}

func TestAHolderThatAddsAFreeIndexKeepsItsKeyFromElders(t *testing.T) {
	c := newCluster(t, "")
	c.put("elder-1", key("k1"))
	c.put("elder-2", auth("", "h1"))
	c.put("holder", key("k2"))
	c.pass()
	c.put("elder-1", key("k2"))
	c.put("elder-2", auth("k2", "h1"))
	c.put("holder", auth("k2", "h2"))
	assert.Equal(t, []string{"holder"}, c.pass())
}

func TestHoldersCanSwapKeysInOnePass(t *testing.T) {
	c := newCluster(t, "")
	c.put("a", key("1"))
	c.put("b", key("2"))
	c.pass()
	c.put("a", key("2"))
	c.put("b", key("1"))
	assert.Equal(t, []string{"a", "b"}, c.pass())
}

func TestAHolderReleasesItsKey(t *testing.T) {
	for name, release := range map[string]func(*cluster){
		"when it turns invalid": func(c *cluster) { c.put("holder", ConsumerSpec{}) },
		"when it is made anew":  func(c *cluster) { c.remove("holder"); c.put("holder", key("k")) },
		"when it is terminating": func(c *cluster) {
			holder := c.get("holder")
			holder.Finalizers = []string{"example.com/keep"}
			require.NoError(c.t, c.Update(c.t.Context(), holder))
			c.remove("holder")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, "")
			c.put("holder", key("k"))
			c.put("rival", key("k"))
			require.Equal(t, []string{"holder"}, c.pass())
			release(c)
			assert.Equal(t, []string{"rival"}, c.pass())
		})
	}
}

func TestInvalidConsumersAreReportedAndHarmNobody(t *testing.T) {
	c := newCluster(t, "")
	c.put("empty", ConsumerSpec{})
	c.put("huge", key(strings.Repeat("k", maxEntryBytes)))
	c.put("half", ConsumerSpec{Auth: map[string]Plugin{"keyAuth": config(`{"key":"k"}`), "oidc": config(`{}`)}})
	c.put("good", key("k"))
	assert.Equal(t, []string{"good"}, c.pass())
	for name, want := range map[string]string{"empty": "at least one plugin", "huge": "the limit is", "half": "spec.auth.oidc: no such plugin"} {
		assert.Equal(t, reasonInvalid, c.condition(name).Reason)
		assert.Contains(t, c.condition(name).Message, want)
	}
}

func TestADeposedLeaderPublishesAndReportsNothing(t *testing.T) {
	c := newCluster(t, "")
	c.put("holder", key("k"))
	c.put("rival", key("k"))
	c.pass()
	c.put("holder", key("other"))
	c.afterList(func() {
		c.put("holder", key("k"))
		c.pass()
	})
	err := c.tryPass()
	assert.True(t, apierrors.IsConflict(err), "got %v", err)
	assert.Equal(t, []string{"holder"}, c.table())
	assert.Equal(t, reasonConflict, c.condition("rival").Reason)
}

func TestOneFailedStatusDoesNotHoldUpTheOthers(t *testing.T) {
	c := newCluster(t, "")
	c.put("a", key("1"))
	c.put("b", key("2"))
	c.afterList(func() { c.put("a", key("3")) })
	require.ErrorContains(t, c.tryPass(), "status of shop/a")
	assert.Empty(t, c.condition("a").Reason)
	assert.Equal(t, reasonAccepted, c.condition("b").Reason)
}

var failingList = interceptor.Funcs{List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error {
	return errors.New("connection refused")
}}

func TestAFailedListLeavesTheTableAlone(t *testing.T) {
	c := newCluster(t, "")
	c.put("a", key("k"))
	c.pass()
	c.restart(failingList)
	require.ErrorContains(t, c.tryPass(), "connection refused")
	assert.Equal(t, []string{"a"}, c.table())
}

func TestATableOfAnotherVersionIsNotReplaced(t *testing.T) {
	c := newCluster(t, "")
	c.pass()
	secret, _, err := c.controller.readTable(t.Context())
	require.NoError(t, err)
	secret.Data[consumertable.DataKey] = []byte(`{"version":2}`)
	require.NoError(t, c.Update(t.Context(), secret))
	require.ErrorContains(t, c.tryPass(), "version 2")
}
