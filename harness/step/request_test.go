package step

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAStepsOwnChecksDoNotHideThoseOfItsMatch(t *testing.T) {
	bad := RequestMatch{Resource: "Pods"}
	assert.ErrorContains(t, FailRequest{RequestMatch: bad}.Validate(), "lower case")
	assert.ErrorContains(t, Conflict{RequestMatch: bad}.Validate(), "lower case")
	assert.ErrorContains(t, Conflict{RequestMatch: RequestMatch{APIVerb: "get"}}.Validate(), "only an update or a patch")
}
