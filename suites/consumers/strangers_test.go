package consumers

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// gatewayThatRetries writes a target as a user would, for a gateway that waits so long before it watches again.
func gatewayThatRetries(t *testing.T, period, timings string) string {
	path := filepath.Join(t.TempDir(), "stranger.yaml")
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, `version: 1
name: stranger
suite: consumers
roles:
  gateway:
    image: localhost/aftershock/gateway
    args: [--kubeconfig=/etc/kubeconfig, --retry-period=%s]
    ports: {http: 8080}
    ready: {port: http, path: /healthz}
    identity: {service-account: consumer-system/gateway}
    files: [{path: /etc/kubeconfig, content: "${kubeconfig}"}]
timings: {%s}
`, period, timings), 0o600))
	return path
}

func TestAStrangersGateway(t *testing.T) {
	losesWatch := []harness.Step{
		PutConsumer{Name: "ann", Key: "red"}, AwaitVerdict{Name: "ann"}, step.EndWatch{Link: linkGateway},
	}
	t.Run("may be slow", func(t *testing.T) {
		steps := append(losesWatch, PutConsumer{Name: "bob", Key: "blue"}, Settle{})
		harness.Run(t, Suite(), harness.Scenario{Target: gatewayThatRetries(t, "8s", "calm: 1s"), Steps: steps})
	})
	t.Run("must follow the table again", func(t *testing.T) {
		target := gatewayThatRetries(t, "1h", "calm: 1s, patience: 5s, deadline: 20s")
		harness.Run(t, Suite(), harness.Scenario{Target: target, Steps: losesWatch, Violates: []string{"recovers"}})
	})
}

func TestAControllerThatIsForbiddenToWorkIsNotJudged(t *testing.T) {
	write := func(s *story, status int) *story {
		return s.add(linkController, history.Request{
			Link: linkController, Verb: "update", Resource: "consumers", Subresource: "status", Status: status,
		})
	}
	d, w := newStranger()
	w.past = write(&story{}, 403).History
	require.ErrorContains(t, audit(t, d), "forbids the controller to update consumers/status;")
	assert.Empty(t, history.All[quiet](&w.past))
	require.ErrorContains(t, d.awaitVerdict(t.Context(), AwaitVerdict{Name: "a"}), "forbids the controller")

	require.NoError(t, lacksAccess(&write(write(&story{}, 403), 200).History), "it was allowed later")
	working := write(&story{}, 403).add(laneCluster, shows("a", "k", accepted)).hear(served("k", "a"))
	assert.NoError(t, lacksAccess(&working.History), "it works without that")
}
