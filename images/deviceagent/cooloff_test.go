package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnAppThatDiesCoolsOff(t *testing.T) {
	r := newRig(t, "--cool-off=3m")
	r.want("", "db")
	r.settle()
	p := r.agent.apps.processes["db"]
	p.terminate()
	<-p.exited
	r.passes(3)
	require.Empty(t, r.apps())
	require.Len(t, r.report.Errors, 1)
	r.passes(1)
	require.Equal(t, []string{"db"}, r.apps())
}
