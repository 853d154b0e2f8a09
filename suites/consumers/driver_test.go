package consumers

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// A passiveWorld keeps the last step that it was given.
type passiveWorld struct {
	harness.World
	done harness.Step
}

func (w *passiveWorld) Do(_ context.Context, s harness.Step) error {
	w.done = s
	return nil
}

func (*passiveWorld) Record(string, history.Record) history.Event { return history.Event{} }

func TestAnEventWithNoKindIsAboutTheTargetsClaim(t *testing.T) {
	w, about := &passiveWorld{}, map[string]any{"name": "a"}
	d := &driver{config: configOf(router), world: w}
	require.NoError(t, d.apply(t.Context(), step.Apply{Object: harness.Object{"involvedObject": about}}))
	want := map[string]any{"apiVersion": "route.openshift.io/v1", "kind": "Route", "name": "a"}
	assert.Equal(t, step.Apply{Object: harness.Object{"involvedObject": want}}, w.done)
	assert.Len(t, about, 1, "other runs share the scenario")
}

func TestAConsumerThatLosesItsAnnotationIsNotTakenForDeleted(t *testing.T) {
	o := &observer{world: &passiveWorld{}, protocol: configOf(nil).protocol, last: map[types.UID]sighting{}}
	object := put(t, o.protocol, &unstructured.Unstructured{Object: map[string]any{}}, PutConsumer{Name: "a", Key: "k"})
	_, err := o.see(object, false)
	require.NoError(t, err)
	object.SetAnnotations(nil)
	_, err = o.see(object, false)
	require.ErrorContains(t, err, "a lost the annotation")
}
