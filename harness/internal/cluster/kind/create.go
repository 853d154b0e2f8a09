package kind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/moby/moby/client"
	kindcluster "sigs.k8s.io/kind/pkg/cluster"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/harness/internal/image"
)

const shownLines = 15

// create has kind make the cluster. The caller removes the node after a failure.
func create(ctx context.Context, e *engine.Engine, name string, node *engine.Container, nodeImage image.Node) error {
	if err := checkCommand(ctx, e); err != nil {
		return err
	}
	// The probe also shows that the image is there, which keeps kind from pulling it.
	found, err := probe(ctx, e, nodeImage.Ref)
	if err != nil {
		return err
	}
	provider := kindcluster.ProviderWithDocker()
	if e.Podman {
		provider = kindcluster.ProviderWithPodman()
	} else if !found.privileged {
		release, err := dockerStandIn.acquire(e.Name("docker"))
		if err != nil {
			return err
		}
		defer release()
	}
	// Given no path for a kubeconfig, kind would edit the user's.
	dir, err := os.MkdirTemp("", name+"-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	done, err := e.Creating()
	if err != nil {
		return err
	}
	result := make(chan error, 1)
	go func() {
		defer done()
		result <- kindcluster.NewProvider(provider).Create(name,
			kindcluster.CreateWithV1Alpha4Config(config(nodeImage, found.version, e.Local())),
			kindcluster.CreateWithKubeconfigPath(filepath.Join(dir, "kubeconfig")),
			kindcluster.CreateWithRetain(true))
	}()
	select {
	case err := <-result:
		if failed := kindexec.RunErrorForError(err); failed != nil {
			// kubeadm follows its reason with a stack trace, which would fill the excerpt.
			reason, _, _ := strings.Cut(string(failed.Output), "\nk8s.io/kubernetes/cmd/kubeadm")
			return fmt.Errorf("%w\n%s", err, tail(reason))
		}
		return err
	case <-ctx.Done():
		abort(context.WithoutCancel(ctx), node, result)
		return context.Cause(ctx)
	}
}

// abort ends a creation, which takes no context, by taking its node away whenever that appears.
func abort(ctx context.Context, node *engine.Container, result <-chan error) {
	ctx, cancel := context.WithTimeout(ctx, engine.Timeout)
	defer cancel()
	for ctx.Err() == nil {
		_ = node.Remove(ctx) // Start tries once more, and reports that.
		select {
		case <-result: //nolint:errcheck // It failed because its node was taken away.
			return
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// checkCommand makes sure that the command which kind runs talks to e. A node on another engine would be out of reach,
// and never be cleaned up. The command must see a new network, since Podman has no id to compare.
func checkCommand(ctx context.Context, e *engine.Engine) error {
	command := e.Command()
	if _, err := exec.LookPath(command); err != nil {
		return fmt.Errorf("kind needs the %s command; install it, or use --cluster lite: %w", command, err)
	}
	ctx, cancel := context.WithTimeout(ctx, engine.Timeout)
	defer cancel()
	mark, err := e.CreateNetwork(ctx, true)
	if err != nil {
		return err
	}
	if exec.CommandContext(ctx, command, "network", "inspect", mark.Name).Run() != nil {
		err = cmp.Or(context.Cause(ctx), fmt.Errorf("the %s command, which kind runs, does not reach the engine at %s: "+
			"set DOCKER_HOST to the one that you mean", command, e.Client.DaemonHost()))
	}
	return errors.Join(err, e.RemoveNetwork(context.WithoutCancel(ctx), mark.Name))
}

// lastWords returns the end of the node's log as a paragraph for an error, or nothing if there is none to be had.
func lastWords(ctx context.Context, e *engine.Engine, node *engine.Container) string {
	ctx, cancel := context.WithTimeout(ctx, engine.Timeout)
	defer cancel()
	// A node has a terminal, so its log is plain text and not the frames that Container.Logs reads.
	stream, err := e.Client.ContainerLogs(ctx, node.ID, client.ContainerLogsOptions{ShowStdout: true, Tail: fmt.Sprint(shownLines)})
	if err != nil {
		return ""
	}
	defer stream.Close()
	text, _ := io.ReadAll(stream)
	if len(text) == 0 {
		return ""
	}
	return "\nthe node's log ends:\n" + tail(string(text))
}

func tail(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return "  " + strings.Join(lines[max(0, len(lines)-shownLines):], "\n  ")
}
