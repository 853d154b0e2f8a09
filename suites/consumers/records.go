package consumers

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// An edit is a write of a consumer. It is recorded before it is sent, and so is
// earlier than any of its effects.
type edit struct {
	Consumer    ref          `json:"consumer"`
	Delete      bool         `json:"delete,omitempty"`
	Credentials []credential `json:"credentials,omitempty"`
	Invalid     bool         `json:"invalid,omitempty"`
	// Failed is set when the API server was stopped, so that it had no effect.
	Failed bool `json:"failed,omitempty"`
}

func (edit) Kind() string { return "consumers.edit" }

func (e edit) String() string {
	text := fmt.Sprintf("put %s with %s", e.Consumer, join(e.Credentials))
	if e.Delete {
		text = "delete " + e.Consumer.String()
	}
	if e.Invalid {
		text += ", made invalid"
	}
	if e.Failed {
		text += ": failed, as the API server is stopped"
	}
	return text
}

// An answer is what the gateway made of a request with one credential. It is
// recorded when it differs from the last.
type answer struct {
	Credential credential `json:"credential"`
	// Status is 0 when there was no reply, and 401 for a refusal. Sent is the status of one that came as another.
	Status int `json:"status"`
	Sent   int `json:"sent,omitempty"`
	// Name is the consumer that a 200 named, as NAMESPACE/NAME if the key belongs to no namespace.
	Name string `json:"name,omitempty"`
}

func (answer) Kind() string { return "consumers.answer" }

func (a answer) String() string {
	switch a.Status {
	case 0:
		return fmt.Sprintf("%s gets no reply", a.Credential)
	case http.StatusOK:
		return fmt.Sprintf("%s authenticates as %s", a.Credential, a.Name)
	}
	return fmt.Sprintf("%s gives %d", a.Credential, cmp.Or(a.Sent, a.Status))
}

// servedAs is the answer that gives a key to a consumer.
func servedAs(cr credential, c ref) answer {
	if cr.Namespace == "" {
		return answer{Credential: cr, Status: http.StatusOK, Name: c.Namespace + "/" + c.Name}
	}
	return answer{Credential: cr, Status: http.StatusOK, Name: c.Name}
}

// holder is the consumer that the answer names.
func (a answer) holder() ref {
	if namespace, name, found := strings.Cut(a.Name, "/"); found && a.Credential.Namespace == "" {
		return ref{namespace, name}
	}
	return ref{a.Credential.Namespace, a.Name}
}

func (a answer) serves(c ref) bool { return a.Status == http.StatusOK && a.holder() == c }

func (a answer) unavailable() bool {
	return a.Status == 0 || a.Status >= http.StatusInternalServerError
}

// A consumer is the state of one object that claims keys. It is recorded when it changes.
type consumer struct {
	Ref        ref   `json:"ref"`
	Generation int64 `json:"generation"`
	// Created is the second of its creation, by the API server's clock.
	Created     int64        `json:"created,omitempty"`
	Credentials []credential `json:"credentials"`
	Invalid     bool         `json:"invalid,omitempty"`
	Terminating bool         `json:"terminating,omitempty"`
	// Verdict is Accepted or the reason for a rejection, and is empty while the
	// status is not about this generation.
	Verdict string `json:"verdict,omitempty"`
	// Status is the whole status as JSON, less the times of its conditions.
	Status string `json:"status,omitempty"`
}

const (
	accepted = "Accepted"
	conflict = "Conflict"
)

func (consumer) Kind() string { return "consumers.consumer" }

func (c consumer) String() string {
	return fmt.Sprintf("%s with %s %s", c.Ref, join(c.Credentials), c.standing())
}

func (c consumer) standing() string {
	switch {
	case c.Terminating:
		return "is terminating"
	case c.Verdict == "":
		return "has no verdict"
	}
	return "shows " + c.Verdict
}

func (c consumer) collidesWith(other consumer) bool {
	return c.Ref != other.Ref && slices.ContainsFunc(c.Credentials, func(cr credential) bool {
		return slices.Contains(other.Credentials, cr)
	})
}

// A view is the state of the whole system, as a user can see it.
type view struct {
	// Consumers leaves out the terminating ones, which have released their keys.
	Consumers []consumer `json:"consumers"`
	// Answers covers every credential that the run has used.
	Answers []answer `json:"answers"`
	// tie is the rule by which it is judged. That is a setting, and so is not saved with it.
	tie tie
}

func (v view) consumer(who ref) (consumer, bool) {
	if i := slices.IndexFunc(v.Consumers, func(c consumer) bool { return c.Ref == who }); i >= 0 {
		return v.Consumers[i], true
	}
	return consumer{Ref: who}, false
}

func (v view) equal(other view) bool {
	return slices.Equal(v.Answers, other.Answers) && slices.EqualFunc(v.Consumers, other.Consumers, consumer.equal)
}

func (c consumer) equal(o consumer) bool {
	return c.Ref == o.Ref && c.Generation == o.Generation && c.Invalid == o.Invalid && c.Terminating == o.Terminating &&
		c.Created == o.Created && c.Verdict == o.Verdict && c.Status == o.Status && slices.Equal(c.Credentials, o.Credentials)
}

// A quiet is a view that was right, or that the system had stopped improving.
type quiet struct {
	View view `json:"view"`
	// Since is when the view last changed, and Beats counts the controller's beats from then.
	Since time.Duration `json:"since"`
	Beats int           `json:"beats"`
	// Leader is the node that held the lease, if that is known.
	Leader string `json:"leader,omitempty"`
	// Audit is set for the quiet that ends the run.
	Audit bool `json:"audit,omitempty"`
	// Calm is when the audit's last few beats began, in which nothing may be
	// written. It is 0 if there were too few.
	Calm time.Duration `json:"calm,omitempty"`
}

func (quiet) Kind() string { return "consumers.quiet" }

func (q quiet) String() string {
	return fmt.Sprintf("quiet: no change since %.3fs, through %d beats of the controller", q.Since.Seconds(), q.Beats)
}

// A notice is a Kubernetes event.
type notice struct {
	Object string `json:"object"`
	Reason string `json:"reason"`
	Text   string `json:"text"`
}

func (notice) Kind() string { return "consumers.event" }

func (n notice) String() string {
	return fmt.Sprintf("event on %s: %s: %s", n.Object, n.Reason, n.Text)
}

func join[T fmt.Stringer](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, " and ")
}
