// Package consumerauth holds the authentication plugins that the consumer
// controller and the gateway share. Each plugin supplies its own index, so
// adding one touches no collision code.
package consumerauth

import (
	"errors"
	"net/http"
)

// A Credential is one consumer's settings for one plugin.
type Credential interface {
	// Index is the value by which a request finds its consumer. It is a secret.
	Index() string
	// Verify reports whether a request that presented the index is authentic.
	Verify(r *http.Request) bool
}

// A Plugin is one way to authenticate.
type Plugin interface {
	// Parse reads a consumer's config. Its errors never quote the config.
	Parse(config []byte) (Credential, error)
	// Presented returns the index that a request presents, or "".
	Presented(r *http.Request) string
}

// An Index names a credential in the scope within which it must be unique.
type Index struct {
	Namespace, Plugin, Value string
}

var plugins = map[string]Plugin{
	"keyAuth":  keyAuth{},
	"hmacAuth": hmacAuth{},
}

// Lookup returns the plugin with the given name.
func Lookup(name string) (Plugin, bool) {
	p, ok := plugins[name]
	return p, ok
}

// Parse reads a config with the named plugin. Its errors never quote the config.
func Parse(plugin string, config []byte) (Credential, error) {
	p, ok := Lookup(plugin)
	if !ok {
		return nil, errors.New("no such plugin")
	}
	return p.Parse(config)
}

// errShape stands in for the decoder's own error, which can quote a value.
var errShape = errors.New("config must be an object whose keys are given as strings")
