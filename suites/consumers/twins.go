package consumers

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aftershock/aftershock/suites/internal/faults"
)

// CreateTwins creates two consumers with equal creation times, each with its own
// name as the word for its key. It deletes both and starts again if the API
// server's second turns between them.
type CreateTwins struct {
	First  string `yaml:"first" names:"consumer" doc:"The consumer that is created first, in the namespace default."`
	Second string `yaml:"second" names:"consumer" doc:"The consumer that is created just after it."`
}

// Verb implements harness.Step.
func (CreateTwins) Verb() string { return "create-twins" }

// Validate rejects one name given twice, and a name that Kubernetes would.
func (s CreateTwins) Validate() error {
	if s.First == s.Second {
		return fmt.Errorf("both twins are named %q; give two names", s.First)
	}
	return errors.Join(refTo("", s.First).validate(), refTo("", s.Second).validate())
}

func (d *driver) createTwins(ctx context.Context, s CreateTwins) error {
	var failed error
	err := d.world.Await(ctx, "two consumers with one creation time", d.deadline, func(ctx context.Context) (string, bool) {
		for _, name := range []string{s.First, s.Second} {
			if failed = d.putConsumer(ctx, PutConsumer{Name: name, Key: name}); failed != nil {
				return "", true
			}
		}
		if faults.Outage(d.world) {
			return "", true
		}
		untied := d.checkTie(ctx, s)
		if untied == nil {
			return "", true
		}
		failed = errors.Join(d.deleteConsumer(ctx, DeleteConsumer{Name: s.First}), d.deleteConsumer(ctx, DeleteConsumer{Name: s.Second}))
		return untied.Error(), failed != nil
	})
	return errors.Join(err, failed)
}

// checkTie returns nil if both twins exist and have the same creation time.
func (d *driver) checkTie(ctx context.Context, s CreateTwins) error {
	var created [2]metav1.Time
	for i, name := range []string{s.First, s.Second} {
		object, err := d.consumers.Namespace(defaultNamespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		created[i] = object.GetCreationTimestamp()
	}
	if !created[0].Equal(&created[1]) {
		return fmt.Errorf("they were created %s apart", created[1].Sub(created[0].Time))
	}
	return nil
}
