package worldtest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/step"
)

func TestStateThatAPowerCutCannotReachIsInconclusive(t *testing.T) {
	t.Parallel()
	const steps = `call: {node: back, path: "/write?name=a&text=1", want: ok},
  call: {node: back, path: "/write?name=listed/b"},
  power-cut: {node: back}, await-ready: {node: back}, call: {node: back, path: "/read?name=a", want: "[1]"}`
	for name, c := range map[string]struct{ disks, want string }{
		"no disks":   {"[]", "it has no disks"},
		"one of two": {"[/data/listed]", "its disks are /data/listed"},
	} {
		t.Run(name, func(t *testing.T) {
			run := newCommand(t, steps, "--target", "target.yaml")
			run.write("target.yaml", strings.NewReplacer("IMAGE", notesImage(), "[/data]", c.disks).Replace(reference))
			cause := run.finish(judge.ExitInconclusive).Cause
			assert.Contains(t, cause, "back wrote in /data ("+c.want+"), and /data/a ")
			assert.Contains(t, cause, "under roles.back.disks")
		})
	}
}

func TestANodeWithNoDiskLosesItsTemporaryFilesAndGetsAVerdict(t *testing.T) {
	ready, mark := step.AwaitReady{Node: "front"}, "/mark?file=/tmp/a"
	run(t,
		front(mark, "clean"), front("/write?name=app.log&text=never-read", "ok"),
		step.Crash{Node: "front"}, ready, front(mark, "marked"),
		step.PowerCut{Node: "front"}, ready, front(mark, "clean"),
		step.Reboot{Node: "front"}, ready, front(mark, "clean"),
	)
}
