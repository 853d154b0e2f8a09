package history

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFaultsGatherTheirStages(t *testing.T) {
	h := &History{}
	h.Add(1, "db", Fault{ID: 7, Verb: "power-cut", Stage: Armed})
	h.Add(2, "db", Fault{ID: 8, Verb: "crash", Stage: Armed})
	h.Add(3, "db", Fault{ID: 7, Verb: "power-cut", Stage: Injected, Node: "db-2"})
	h.Add(4, "db", Fault{ID: 7, Verb: "power-cut", Stage: Bit, Node: "db-2", Paths: []string{"wal"}})
	h.Add(5, "db", Fault{ID: 7, Verb: "power-cut", Stage: Healed, Node: "db-2"})

	spans := h.Faults()
	require.Len(t, spans, 2)
	assert.Equal(t, Span{Event: h.Events[0], Verb: "power-cut", Node: "db-2", Paths: []string{"wal"}, From: 3, To: 5, Bit: true}, spans[0])
	assert.True(t, spans[0].Overlaps(5, 9))
	assert.False(t, spans[0].Overlaps(0, 2))
	assert.False(t, spans[1].Overlaps(0, Never), "it never fired")
}

func TestADamagedRecordIsReported(t *testing.T) {
	h := &History{Events: []Event{{Kind: "log", Data: []byte(`{}`)}}}
	h.Add(1, "db", Log("whole"))
	assert.Len(t, All[Log](h), 1)
	assert.ErrorContains(t, h.Err(), "decoding the log record")
}
