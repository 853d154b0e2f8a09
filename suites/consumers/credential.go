package consumers

import "fmt"

const (
	pluginKey  = "keyAuth"
	pluginHMAC = "hmacAuth"

	// keySuffix turns a fixture's word into a key that no log line holds by chance.
	keySuffix = ".k7c1e9a4"
)

// A credential is a key in the scope within which it must be unique.
type credential struct {
	Namespace string `json:"namespace"`
	Plugin    string `json:"plugin"`
	// Word is what the scenario calls the key.
	Word string `json:"word"`
}

// unissued is never given to a consumer: no step's word can hold a dot.
var unissued = credential{defaultNamespace, pluginKey, "never.issued"}

func (c credential) key() string { return c.Word + keySuffix }

// secret is the same for all who share an access key, so that one signed
// request shows which of them the gateway serves.
func (c credential) secret() string { return c.Word + ".s5d2b8f0" }

func (c credential) String() string {
	if c.Namespace == defaultNamespace {
		return fmt.Sprintf("%s key %q", c.Plugin, c.Word)
	}
	return fmt.Sprintf("%s key %q in %s", c.Plugin, c.Word, c.Namespace)
}
