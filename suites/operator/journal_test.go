package operator

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASecretIsRecordedAsNumbers(t *testing.T) {
	secret := manifest(t, `
metadata: {name: login, annotations: {kubectl.kubernetes.io/last-applied-configuration: aHVudGVyMg==}}
data: {password: aHVudGVyMg==, again: aHVudGVyMg==, blank: ""}`)
	stored := string(storable("secrets", secret))
	assert.NotContains(t, stored, "aHVudGVyMg")
	assert.Contains(t, stored, fmt.Sprintf(`"data":{"again":%d,"blank":"","password":%[1]d}`, keyedHash("aHVudGVyMg==")))
}
