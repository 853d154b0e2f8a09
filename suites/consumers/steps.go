package consumers

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/util/validation"
)

// PutConsumer creates a consumer, or replaces its spec.
type PutConsumer struct {
	Name      string `yaml:"name" names:"consumer" doc:"The consumer's name."`
	Namespace string `yaml:"namespace,omitempty" doc:"Its namespace, which is created if need be; default if left out."`
	Key       string `yaml:"key,omitempty" doc:"A word that stands for its key, by default one of keyAuth. The same word gives the same key."`
	AccessKey string `yaml:"access-key,omitempty" doc:"A word that stands for a key of a second kind: by default an hmacAuth access key, with its secret key."`
	SnakeCase bool   `yaml:"snake-case,omitempty" doc:"Spell the hmacAuth fields access_key and secret_key."`
	Rate      int    `yaml:"rate,omitempty" doc:"Change something that never collides: by default, add a limitReq filter with this rate."`
	Invalid   bool   `yaml:"invalid,omitempty" doc:"Make it invalid: by default, add an auth plugin that does not exist."`
	Finalizer bool   `yaml:"finalizer,omitempty" doc:"Add a finalizer, so that a deletion leaves the consumer terminating until it is put without one."`
}

// DeleteConsumer deletes a consumer, if it exists.
type DeleteConsumer struct {
	Name      string `yaml:"name" refers:"consumer" doc:"The consumer's name."`
	Namespace string `yaml:"namespace,omitempty" doc:"Its namespace; default if left out."`
}

// AwaitVerdict waits until a consumer's status is about its present spec and, if
// it is accepted, until the gateway knows its keys. Any verdict will do: whether
// it is the right one is for the invariants to say.
type AwaitVerdict struct {
	Name      string `yaml:"name" refers:"consumer" doc:"The consumer's name."`
	Namespace string `yaml:"namespace,omitempty" doc:"Its namespace; default if left out."`
}

// AwaitNewLeader waits until the lease has passed from the replica that led when a step last named the leader or the
// standby, or else at the start.
type AwaitNewLeader struct{}

// Settle waits until statuses and gateway are right, or have stopped changing,
// and has them judged as at the audit.
type Settle struct{}

// Verb implements harness.Step.
func (PutConsumer) Verb() string { return "put-consumer" }

// Verb implements harness.Step.
func (DeleteConsumer) Verb() string { return "delete-consumer" }

// Verb implements harness.Step.
func (AwaitVerdict) Verb() string { return "await-verdict" }

// Verb implements harness.Step.
func (AwaitNewLeader) Verb() string { return "await-new-leader" }

// Verb implements harness.Step.
func (Settle) Verb() string { return "settle" }

// A word has to survive an HTTP header and a log line unchanged.
var validWord = regexp.MustCompile(`^[A-Za-z0-9_-]{0,63}$`)

// Validate rejects a consumer with no key, and what Kubernetes or HTTP would not carry.
func (s PutConsumer) Validate() error {
	if s.Key == "" && s.AccessKey == "" {
		return errors.New("a consumer needs a credential; give it key, access-key or both")
	}
	for _, word := range []string{s.Key, s.AccessKey} {
		if !validWord.MatchString(word) {
			return fmt.Errorf("%q cannot stand for a key; use up to 63 letters, digits, hyphens and underscores", word)
		}
	}
	return refTo(s.Namespace, s.Name).validate()
}

// Validate rejects a name that Kubernetes would.
func (s DeleteConsumer) Validate() error { return refTo(s.Namespace, s.Name).validate() }

// Validate rejects a name that Kubernetes would.
func (s AwaitVerdict) Validate() error { return refTo(s.Namespace, s.Name).validate() }

const defaultNamespace = "default"

// A ref names a consumer.
type ref struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func refTo(namespace, name string) ref { return ref{cmp.Or(namespace, defaultNamespace), name} }

func (r ref) String() string {
	if r.Namespace == defaultNamespace {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

func (r ref) compare(other ref) int {
	return cmp.Or(cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Name, other.Name))
}

func (r ref) validate() error {
	for _, name := range []string{r.Namespace, r.Name} {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("%q cannot name a consumer or a namespace; use up to 63 lower-case letters, digits and hyphens", name)
		}
	}
	return nil
}
