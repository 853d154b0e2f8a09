package consumers

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestAConsumerReadsBackAsItWasPut(t *testing.T) {
	for _, s := range []PutConsumer{
		{Name: "a", Key: "k", AccessKey: "h", Rate: 3},
		{Name: "a", Namespace: "other", AccessKey: "h", SnakeCase: true, Invalid: true},
	} {
		object := &unstructured.Unstructured{}
		fill(object, s)
		assert.Equal(t, consumer{Ref: refTo(s.Namespace, s.Name), Credentials: credentialsOf(s), Invalid: s.Invalid}, readConsumer(object))
	}
}

func TestOnlyAConditionOnThePresentGenerationIsAVerdict(t *testing.T) {
	for status, want := range map[string]string{
		`{"conditions":[{"type":"Accepted","status":"True","reason":"Fine","observedGeneration":2}]}`:      accepted,
		`{"conditions":[{"type":"Accepted","status":"False","reason":"Conflict","observedGeneration":2}]}`: conflict,
		`{"conditions":[{"type":"Accepted","status":"False","reason":"Accepted","observedGeneration":2}]}`: "",
		`{"conditions":[{"type":"Accepted","status":"True","observedGeneration":1}]}`:                      "",
		`{"conditions":[{"type":"Ready","status":"True","observedGeneration":2},"odd"]}`:                   "",
	} {
		object := &unstructured.Unstructured{}
		require.NoError(t, object.UnmarshalJSON([]byte(`{"kind":"Consumer","metadata":{"generation":2},"status":`+status+`}`)))
		assert.Equal(t, want, readConsumer(object).Verdict, status)
	}
}

func TestStepsRefuseWhatCannotBeSent(t *testing.T) {
	require.NoError(t, PutConsumer{Name: "a", Key: "Red_1"}.Validate())
	require.ErrorContains(t, PutConsumer{Name: "a"}.Validate(), "give it key, access-key or both")
	require.ErrorContains(t, PutConsumer{Name: "a", Key: "two words"}.Validate(), "cannot stand for a key")
	require.ErrorContains(t, DeleteConsumer{Name: "A"}.Validate(), "cannot name a consumer")
	require.ErrorContains(t, AwaitVerdict{Name: "a", Namespace: "x/y"}.Validate(), "cannot name a consumer")
}
