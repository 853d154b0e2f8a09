package configdeferral

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAwaitVolumeRefusesANameThatIsAlwaysAbsent(t *testing.T) {
	assert.NoError(t, AwaitVolume{Name: "db.1"}.Validate())
	for _, name := range []string{"", "db", "db.0", "../db.1"} {
		assert.ErrorContains(t, AwaitVolume{Name: name}.Validate(), "write APP.N", name)
	}
}
