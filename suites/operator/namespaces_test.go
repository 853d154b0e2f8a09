package operator

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheClustersOwnNamespacesCountOnlyOnceWritten(t *testing.T) {
	for namespace, own := range map[string]bool{"kube-system": true, "local-path-storage": true, "default": false, "": false} {
		assert.Equal(t, !own, (&followed{}).concerns(namespace), namespace)
		assert.True(t, (&followed{written: map[string]bool{namespace: true}}).concerns(namespace), namespace)
	}
}
