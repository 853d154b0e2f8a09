package linkapi

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestANegatedResourceMatchesEveryOtherResource(t *testing.T) {
	m := Match{Resource: "!leases,events"}
	for resource, want := range map[string]bool{"pods": true, "leases": false, "events": false, "": false} {
		assert.Equal(t, want, m.Selects(Request{Resource: resource}, nil), resource)
	}
}
