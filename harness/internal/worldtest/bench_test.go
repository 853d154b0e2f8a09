package worldtest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/network"
	"golang.org/x/sync/errgroup"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/dockertest"
	"github.com/aftershock/aftershock/harness/internal/rundir"
	"github.com/aftershock/aftershock/harness/internal/scenario"
	"github.com/aftershock/aftershock/harness/internal/world"
)

// BenchmarkWorld compares worlds of two nodes, set up until both are ready and then removed, with bare containers.
func BenchmarkWorld(b *testing.B) {
	e, store := dockertest.Connect(b)
	c, err := catalog.New(notesSuite())
	require.NoError(b, err)
	subject := c.Subjects[0]
	images, err := world.Prepare(b.Context(), e, store, subject.Target)
	require.NoError(b, err)

	worlds := func(b *testing.B, count int) {
		spec := world.Spec{
			Engine: e, Images: images, Testbeds: &world.Testbeds{}, Suite: subject.Suite, Target: subject.Target,
			Scenario: &scenario.Scenario{}, Fail: func(err error) { b.Error(err) },
		}
		for i := range count {
			spec.Recorder, err = rundir.NewRecorder(b.TempDir(), spec.Fail)
			require.NoError(b, err)
			w := world.New(b.Context(), spec)
			require.NoError(b, w.Build(b.Context()))
			require.NoError(b, w.Start(b.Context(), nil))
			require.NoError(b, w.Stop(b.Context()))
			require.NoError(b, w.Remove(b.Context(), i+1 < count))
			require.NoError(b, spec.Recorder.Close())
		}
	}
	compare := func(count, containers int) func(*testing.B) {
		return func(b *testing.B) {
			var ours, theirs time.Duration
			for b.Loop() {
				began := time.Now()
				worlds(b, count)
				between := time.Now()
				for range count {
					bare(b, e.Labels(), containers)
				}
				ours, theirs = ours+between.Sub(began), theirs+time.Since(between)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours.Seconds()/float64(b.N*count), "s/world")
			b.ReportMetric(theirs.Seconds()/float64(b.N*count), "bare-s/world")
			b.ReportMetric(ours.Seconds()/theirs.Seconds(), "ratio")
		}
	}
	b.Run("alone", compare(1, worldContainers))
	// Anchors are our own means, so here the bare side is given only the nodes and the proxy.
	b.Run("ten-in-a-row", compare(10, 3))
}

// bare starts and removes two networks and some containers, side by side as a world does.
func bare(b *testing.B, labels map[string]string, containers int) {
	ctx := b.Context()
	all := func(count int, do func(i int) error) {
		var group errgroup.Group
		for i := range count {
			group.Go(func() error { return do(i) })
		}
		require.NoError(b, group.Wait())
	}
	networks, started := make([]*testcontainers.DockerNetwork, 2), make([]testcontainers.Container, containers)
	all(len(networks), func(i int) (err error) {
		networks[i], err = network.New(ctx, network.WithInternal(), network.WithLabels(labels))
		return err
	})
	all(containers, func(i int) (err error) {
		started[i], err = testcontainers.Run(ctx, notesImage(), testcontainers.WithLabels(labels), network.WithNetwork(nil, networks[i%2]))
		return err
	})
	all(containers, func(i int) error { return started[i].Terminate(ctx, testcontainers.StopTimeout(0)) })
	all(len(networks), func(i int) error { return networks[i].Remove(ctx) })
}
