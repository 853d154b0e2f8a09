package consumers

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/aftershock/aftershock/harness/history"
)

func TestTwinsAreMadeAgainUntilTheirCreationTimesAreEqual(t *testing.T) {
	d, w, api := newFakeDriver()
	seconds := []int64{1, 2, 2, 2}
	api.PrependReactor("create", "consumers", func(a clienttesting.Action) (bool, runtime.Object, error) {
		a.(clienttesting.CreateAction).GetObject().(metav1.Object).SetCreationTimestamp(metav1.Unix(seconds[0], 0))
		seconds = seconds[1:]
		return false, nil, nil
	})
	twins := CreateTwins{First: "zoe", Second: "amy"}
	require.NoError(t, d.createTwins(t.Context(), twins))
	assert.Empty(t, seconds)
	require.NoError(t, d.checkTie(t.Context(), twins))
	var deleted []bool
	for _, e := range history.All[edit](&w.past) {
		deleted = append(deleted, e.Value.Delete)
	}
	assert.Equal(t, []bool{false, false, true, true, false, false}, deleted, "the invariants must learn of every edit")
}

func TestTwinsNeedTwoNames(t *testing.T) {
	require.NoError(t, CreateTwins{First: "a", Second: "b"}.Validate())
	require.ErrorContains(t, CreateTwins{First: "a", Second: "a"}.Validate(), "give two names")
	require.ErrorContains(t, CreateTwins{First: "a", Second: "B"}.Validate(), "cannot name a consumer")
}
