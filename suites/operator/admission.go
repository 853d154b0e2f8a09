package operator

import (
	"strings"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// An admission is what first became of a deletion that the workload expects to be accepted.
type admission struct {
	Ref Ref `json:"ref"`
	// Refusal is the API server's message. It is empty if the deletion was accepted.
	Refusal string `json:"refusal,omitempty"`
}

func (admission) Kind() string { return "operator.admission" }

func (a admission) String() string {
	if a.Refusal == "" {
		return "the deletion of " + a.Ref.words() + " was accepted"
	}
	return "the deletion of " + a.Ref.words() + " was refused: " + a.Refusal
}

// byAWebhook goes by the API server's words, since the status is the webhook's own choice.
func byAWebhook(err error) bool {
	return strings.Contains(err.Error(), `failed calling webhook "`) || strings.Contains(err.Error(), `admission webhook "`)
}

func admissionOf(ref Ref, err error) admission {
	if err == nil {
		return admission{Ref: ref}
	}
	return admission{ref, err.Error()}
}

func deletionsAccepted(h *history.History) (j harness.Judgement) {
	for _, e := range history.All[admission](h) {
		if j.Evidence++; e.Value.Refusal != "" {
			j.ViolateAs(strings.ToLower(e.Value.Ref.Kind), []history.Event{e.Event},
				"a webhook kept %s from being deleted", e.Value.Ref.words())
		}
	}
	return j
}
