package operator

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
)

func TestTheFirstWorkloadScalesWhatCanBeScaled(t *testing.T) {
	const labelled = "map[metadata:map[labels:map[edited:once]]]"
	sample := manifest(t, "metadata: {name: w, namespace: shop}\nspec: {replicas: 3}")
	sample.SetAPIVersion("example.com/v1")
	sample.SetKind("Widget")
	login := manifest(t, "metadata: {name: login}")
	for field, edit := range map[string]string{
		"{type: integer}": "map[spec:map[replicas:5]]", "{type: integer, maximum: 3}": labelled, "{type: string}": labelled,
	} {
		crd := manifest(t, `
spec:
  group: example.com
  names: {kind: Widget}
  versions: [{name: v1, served: true, schema: {openAPIV3Schema: {properties: {spec: {properties: {replicas: `+field+`}}}}}}]`)
		crd.SetKind("CustomResourceDefinition")
		steps, err := firstWorkload([]harness.Object{crd.Object}, []harness.Object{sample.Object, login.Object})
		require.NoError(t, err)
		var verbs []string
		for _, s := range steps {
			verbs = append(verbs, s.Verb())
		}
		require.Equal(t, []string{"apply", "apply", "apply", "settle", "patch", "settle", "delete", "await", "apply"}, verbs)
		assert.Regexp(t, "Namespace.*shop.*login.*Widget", fmt.Sprint(steps[:3]))
		assert.Equal(t, edit, fmt.Sprint(steps[4].(Patch).Merge))
	}
}
