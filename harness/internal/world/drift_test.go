package world

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

func ownedBy(owner, group, resource, name string) child {
	c := child{Unstructured: &unstructured.Unstructured{}, resource: schema.GroupVersionResource{Group: group, Resource: resource}}
	c.SetNamespace("team")
	c.SetName(name)
	c.SetUID(types.UID(name))
	c.SetOwnerReferences([]metav1.OwnerReference{{UID: types.UID(owner)}})
	return c
}

func TestAChildIsPickedInTheSameOrderInEveryRun(t *testing.T) {
	volume := ownedBy("db", "", "configmaps", "volume-x7k2p")
	volume.SetGenerateName("volume-")
	all := []child{ownedBy("db", "apps", "deployments", "web"), ownedBy("db", "", "configmaps", "config"), volume}
	for match, want := range map[step.ChildMatch]string{
		{}:                             "configmaps/team/volume-x7k2p",
		{Nth: 2}:                       "configmaps/team/config",
		{Nth: 6}:                       "deployments.apps/team/web",
		{Resource: "deployments"}:      "deployments.apps/team/web",
		{Resource: "deployments.apps"}: "deployments.apps/team/web",
		{Object: "config"}:             "configmaps/team/config",
		{Object: "volume-", Nth: 2}:    "configmaps/team/volume-x7k2p",
		{Namespace: "other"}:           "",
	} {
		if c, found := pickChild(all, match); assert.Equal(t, want != "", found, "%+v", match) && found {
			assert.Equal(t, want, c.path(), "%+v", match)
		}
	}
}

func TestADeletionTakesAllThatTheChildOwnsEvenInACircle(t *testing.T) {
	all := []child{ownedBy("c", "", "sets", "a"), ownedBy("a", "", "pods", "b"), ownedBy("b", "", "claims", "c"), ownedBy("z", "", "pods", "d")}
	assert.Equal(t, []string{"sets/team/a", "pods/team/b", "claims/team/c"}, all[0].family(all))
}

func TestTheUsualEditIsOneThatAnOwnerCanUndo(t *testing.T) {
	type object = map[string]any
	editOf := func(o object) object { return child{Unstructured: &unstructured.Unstructured{Object: o}}.usualEdit() }
	data := object{"b": "2", "a": "1"}
	assert.Equal(t, object{"spec": object{"replicas": int64(1)}}, editOf(object{"spec": object{"replicas": int64(0)}}))
	assert.Equal(t, object{"data": object{"a": "1-edited"}}, editOf(object{"kind": "ConfigMap", "data": data}))
	assert.Nil(t, editOf(object{"kind": "Secret", "data": data}))
}

func TestChildrenAreSoughtWhereTheLinkHasMadeObjects(t *testing.T) {
	h := &history.History{}
	for _, q := range []history.Request{
		{Link: "l", Verb: "create", Resource: "secrets", Path: "/api/v1/namespaces/team/secrets", Status: 201},
		{Link: "l", Verb: "patch", Resource: "jobs", Path: "/apis/batch/v1/namespaces/team/jobs/a", Status: 200},
		{Link: "l", Verb: "create", Resource: "pods", Path: "/api/v1/namespaces/team/pods", Status: 403},
		{Link: "l", Verb: "create", Resource: "events", Path: "/api/v1/namespaces/team/events", Status: 201},
		{Link: "other", Verb: "create", Resource: "nodes", Path: "/api/v1/nodes", Status: 201},
	} {
		h.Add(0, "lane", q)
	}
	assert.Equal(t, map[schema.GroupVersionResource]bool{
		{Version: "v1", Resource: "secrets"}: true, {Group: "batch", Version: "v1", Resource: "jobs"}: true,
	}, written(h, "l"))
}
