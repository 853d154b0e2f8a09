package operator

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/harness/history"
)

func TestNoSkipCostsALeaderItsLease(t *testing.T) {
	const node, term = "operator-1", 12 * time.Second
	lease := history.Request{Node: node, Path: "/apis/coordination.k8s.io/v1/namespaces/a/leases/lock", Resource: "leases", Name: "lock", Status: http.StatusOK}
	a, d := newActivity(nil), &driver{terms: map[id]time.Duration{objectOf(lease): term}, unbeaten: map[string]spell{}}
	piece := func() time.Duration { return (&stillness{d: d, sight: sight{leases: a.leases}}).piece() }
	call := func(verb string) {
		lease.Verb = verb
		a.request(lease, 0)
	}

	a.request(history.Request{Node: node, Path: "/healthz", Status: http.StatusOK}, 0)
	assert.Equal(t, longestPiece, piece(), "with no lease")
	call("update")
	assert.Equal(t, term/piecesOfTerm, piece())
	d.unbeaten[roleOperator] = spell{mark: a.leases[roleOperator].beats, skipped: term / piecesOfTerm}
	call("get")
	assert.Zero(t, piece(), "until it is renewed")
	call("update")
	assert.Equal(t, term/piecesOfTerm, piece())

	d.unbeaten[roleOperator] = spell{mark: a.leases[roleOperator].beats, skipped: term}
	assert.Equal(t, term/piecesOfTerm, (&stillness{d: d, sight: sight{leases: a.leases}, paused: []string{node}}).piece(), "a paused one is to lose it")

	a.ended(node, 0, true)
	assert.Zero(t, piece(), "while a successor starts")
	call("get")
	assert.Equal(t, term/piecesOfTerm, piece())
}
