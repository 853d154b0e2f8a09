package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheImagesThatAreNeededAreAskedFor(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Docker")
	}
	// Nothing under localhost/ is pulled, so a command that wanted kind's node would fail.
	t.Setenv("AFTERSHOCK_NODE_IMAGE", "localhost/aftershock-test/absent")
	assert.Contains(t, string(aftershock(t, "images", "--suite", "cache", "--cluster", "lite")), "ready")
	assert.Contains(t, string(aftershock(t, "images", "--suite", "configdeferral")), "ready")
}
