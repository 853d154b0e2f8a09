package consumerauth

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachPluginSuppliesItsIndex(t *testing.T) {
	for _, c := range []struct{ plugin, config, index string }{
		{"keyAuth", `{"key":"Abc"}`, "Abc"},
		{"hmacAuth", `{"accessKey":"a","secretKey":"s"}`, "a"},
		{"hmacAuth", `{"access_key":"a","secret_key":"s"}`, "a"},
	} {
		credential, err := Parse(c.plugin, []byte(c.config))
		require.NoError(t, err, c.config)
		assert.Equal(t, c.index, credential.Index())
	}
}

func TestBadConfigIsRefusedWithoutQuotingIt(t *testing.T) {
	for _, c := range []struct{ plugin, config, want string }{
		{"oidc", `{"key":"12345"}`, "no such plugin"},
		{"keyAuth", ``, "must be an object"},
		{"keyAuth", `{"key":12345}`, "must be an object"},
		{"keyAuth", `{"Key":"12345"}`, "key is required"},
		{"hmacAuth", `{"secretKey":"12345"}`, "accessKey is required"},
		{"hmacAuth", `{"accessKey":"12345"}`, "secretKey is required"},
		{"hmacAuth", `{"accessKey":"12345","access_key":"b","secretKey":"s"}`, "both of its spellings"},
	} {
		_, err := Parse(c.plugin, []byte(c.config))
		require.ErrorContains(t, err, c.want, c.config)
		assert.NotContains(t, err.Error(), "12345")
	}
}
