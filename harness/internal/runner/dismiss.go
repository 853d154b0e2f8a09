package runner

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/aftershock/aftershock/harness/internal/cluster"
	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/world"
)

// dismiss ends a world that has played its part. What cannot be removed now is
// left to Close, which sweeps the engine and reports a failure.
func (r *Runner) dismiss(ctx context.Context, w *world.World, spec world.Spec, result *judge.Result) {
	if spec.Kept {
		r.keep(w, spec, result)
		return
	}
	if err := w.Remove(context.WithoutCancel(ctx), ctx.Err() == nil); err != nil {
		r.say("removing the world of %s: %v", result.Dir, err)
	}
}

func (r *Runner) keep(w *world.World, spec world.Spec, result *judge.Result) {
	r.mu.Lock()
	r.kept = true
	r.mu.Unlock()
	spec.Engine.Keep()
	r.say("kept the world of %s", result.Dir)
	for _, c := range w.Containers() {
		r.say("  container   %s", c.Name)
	}
	if spec.Cluster != nil {
		if path, err := saveKubeconfig(spec.Cluster.Access()); err != nil {
			r.say("  kubeconfig  could not be saved: %v", err)
		} else {
			r.say("  kubeconfig  %s", path)
		}
	}
	r.say("  to remove   aftershock clean")
}

// saveKubeconfig keeps the key out of the run directory, which gets passed around.
func saveKubeconfig(access cluster.Access) (string, error) {
	text, err := access.Kubeconfig()
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp("", "aftershock-*.kubeconfig")
	if err != nil {
		return "", err
	}
	_, err = file.Write(text)
	return file.Name(), errors.Join(err, file.Close())
}

func (r *Runner) say(format string, args ...any) {
	_, _ = fmt.Fprintf(r.options.Progress, format+"\n", args...)
}
