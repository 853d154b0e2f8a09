package step

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAStepsOwnChecksDoNotHideThoseOfItsMatch(t *testing.T) {
	bad := RequestMatch{Resource: "Pods"}
	require.ErrorContains(t, FailRequest{RequestMatch: bad}.Validate(), "lower case")
	require.ErrorContains(t, Conflict{RequestMatch: bad}.Validate(), "lower case")
	require.ErrorContains(t, Conflict{RequestMatch: RequestMatch{APIVerb: "get"}}.Validate(), "only an update or a patch")
}
