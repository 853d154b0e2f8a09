package world

import (
	"encoding/base64"
	"strings"
)

// minSecret keeps the short last line of a key from matching ordinary text.
const minSecret = 16

// redactor hides the keys and tokens that the harness issued, should a program
// print them: reports get passed around.
func redactor(nodes []*node) *strings.Replacer {
	var pairs []string
	for _, n := range nodes {
		for _, name := range []string{"token", "client.key", "serving.key"} {
			value := n.values[name]
			// A kubeconfig holds keys in base64, and a log may hold any one line of a key.
			for _, secret := range append(strings.Split(value, "\n"), base64.StdEncoding.EncodeToString([]byte(value))) {
				if len(secret) >= minSecret {
					pairs = append(pairs, secret, "[redacted]")
				}
			}
		}
	}
	return strings.NewReplacer(pairs...)
}
