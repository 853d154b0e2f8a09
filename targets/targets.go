// Package targets builds the shipped target files into the program.
package targets

import _ "embed"

//go:embed yurthub.yaml
var yurthub string

// Cache returns the text of each shipped target of the cache suite, by name, as harness.Suite's Targets takes it.
func Cache() map[string][]byte {
	return map[string][]byte{"yurthub": []byte(yurthub)}
}

//go:embed kube-controller-manager.yaml
var controllerManager string

// Operator is like Cache, for the operator suite.
func Operator() map[string][]byte {
	return map[string][]byte{"kube-controller-manager": []byte(controllerManager)}
}
