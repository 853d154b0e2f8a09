package consumers

import "fmt"

const (
	// keySuffix turns a fixture's word into a key that no log line holds by chance.
	keySuffix = ".k7c1e9a4"
	// unissuedWord is never given to a consumer: no step's word can hold a dot.
	unissuedWord = "never.issued"
)

// A credential is a key in the scope within which it must be unique.
type credential struct {
	// Namespace is empty for a key that is unique in the whole cluster.
	Namespace string `json:"namespace"`
	// Plugin is the kind of key.
	Plugin string `json:"plugin"`
	// Word is what the scenario calls the key.
	Word string `json:"word"`
}

func (c credential) key() string { return c.Word + keySuffix }

// secret is the same for all who share an access key, so that one signed
// request shows which of them the gateway serves.
func (c credential) secret() string { return c.Word + ".s5d2b8f0" }

// variable is the credential as the target's expressions see it.
func (c credential) variable() map[string]string {
	return map[string]string{"kind": c.Plugin, "namespace": c.Namespace, "text": c.key(), "secret": c.secret()}
}

func (c credential) String() string {
	if c.Namespace == defaultNamespace || c.Namespace == "" {
		return fmt.Sprintf("%s key %q", c.Plugin, c.Word)
	}
	return fmt.Sprintf("%s key %q in %s", c.Plugin, c.Word, c.Namespace)
}
