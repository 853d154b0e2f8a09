package configdeferral

import (
	"testing"

	"github.com/aftershock/aftershock/harness"
)

func TestFixtures(t *testing.T) { harness.Verify(t, Suite()) }
