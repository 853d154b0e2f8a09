package worldtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/testcontainers/testcontainers-go/exec"
	"github.com/testcontainers/testcontainers-go/wait"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/internal/nodeapi"
)

func TestATestsOwnCodeReachesTheNodesAndGetsTheResult(t *testing.T) {
	t.Parallel()
	var supervisor string
	result := harness.Run(t, notesSuite(), harness.Scenario{
		Steps: []harness.Step{
			harness.Func(func(ctx context.Context, w harness.World) error {
				info, err := w.Nodes("back")[0].Container().Inspect(ctx)
				if err == nil {
					supervisor = info.Path
				}
				return err
			}),
			back("/read?name=shipped", "something else"),
		},
		Violates: []string{"answers-are-right"},
	})
	assert.Equal(t, nodeapi.Program, supervisor)
	assert.Equal(t, "violated", result.Verdict)
	require.Len(t, result.Violations, 1)
	assert.Equal(t, "wanted something else", result.Violations[0].Summary)
	assert.Len(t, history.All[answer](result.History), 2)
}

func TestCodeForTestcontainersReachesANode(t *testing.T) {
	var endpoint string
	call := harness.Func(func(ctx context.Context, w harness.World) error {
		c := w.Nodes("back")[0].Container()
		assert.True(t, c.IsRunning())
		_, err := c.MappedPort(ctx, "9/tcp")
		assert.Contains(t, fmt.Sprint(err), `back has no port "9/tcp"; use one of the target's: [8080]`)

		_, output, err := c.Exec(ctx, []string{"/notes", "hello"}, exec.Multiplexed())
		if err != nil {
			return err
		}
		said, _ := io.ReadAll(output)
		assert.Contains(t, string(said), `unknown argument "hello"`)

		now, err := c.Endpoint(ctx, "")
		endpoint = cmp.Or(endpoint, now)
		assert.Equal(t, endpoint, now)
		shipped := wait.ForHTTP("/read?name=shipped").WithPort("8080/tcp").WithResponseMatcher(func(body io.Reader) bool {
			text, _ := io.ReadAll(body)
			return strings.Contains(string(text), "old")
		})
		return errors.Join(err, shipped.WaitUntilReady(ctx, c), wait.ForLog("listening").WaitUntilReady(ctx, c))
	})
	t.Cleanup(func() {
		_, err := net.Dial("tcp", endpoint)
		assert.Error(t, err, "the port is closed with the world")
	})
	run(t, call, step.PowerCut{Node: "back"}, backIsReady, call, back("/user", "1234"))
}

func TestCodeForClientGoReachesTheCluster(t *testing.T) {
	t.Parallel()
	s := notesSuite()
	s.Links = append(s.Links, harness.Link{Name: "front-apiserver", From: "front", To: harness.APIServer})
	var read string
	harness.Run(t, s, harness.Scenario{Steps: []harness.Step{
		step.Apply{Object: harness.Object{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "a"}, "data": map[string]any{"k": "v"},
		}},
		step.Partition{Link: "front-apiserver"},
		harness.Func(func(ctx context.Context, w harness.World) error {
			found, err := corev1.NewForConfigOrDie(w.Cluster()).ConfigMaps("default").Get(ctx, "a", metav1.GetOptions{})
			read = found.Data["k"]
			return err
		}),
		back("/user", "1234"),
	}})
	assert.Equal(t, "v", read)
}

// failures is a test that notes its errors and does not fail.
type failures struct {
	testing.TB
	text string
}

func (f *failures) Error(args ...any) { f.text += fmt.Sprint(args...) }
func (f *failures) FailNow()          { runtime.Goexit() }
func (f *failures) Skip(...any)       { runtime.Goexit() }

func TestAClockThatCannotBeMovedFailsATest(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs Docker")
	}
	t.Parallel()
	inner := &failures{TB: t}
	var test sync.WaitGroup
	test.Go(func() {
		harness.Run(inner, notesSuite(), harness.Scenario{Steps: []harness.Step{
			back("/ask-the-kernel", ""), step.SetClock{Node: "back", By: time.Hour},
		}})
	})
	test.Wait()
	assert.Contains(t, inner.text, "the scenario cannot run: set-clock cannot move the clock of back")
}
