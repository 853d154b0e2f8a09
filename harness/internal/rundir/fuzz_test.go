package rundir

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness/internal/judge"
	"github.com/aftershock/aftershock/harness/internal/report"
)

// FuzzHistory checks that any file is refused with its place, or else can be
// judged and drawn, and that a history still opens when it is cut short.
func FuzzHistory(f *testing.F) {
	const whole = `{"version":1,"began":"2026-01-01T00:00:00Z"}
{"at":1,"lane":"run","kind":"phase","text":"audit","data":"audit"}
{"at":2,"lane":"up","kind":"fault","text":"partition bit","data":{"id":1,"verb":"partition","stage":"bit","link":"up"}}
{"at":2,"lane":"run","kind":"problem","text":"x","data":{"cause":"x"}}
{"at":3,"lane":"run","kind":"end","text":"the run ended","data":{}}
`
	f.Add([]byte(whole), uint(100))
	f.Add([]byte(whole+`{"at":1}`), uint(0))
	f.Add([]byte(whole+`{"at":4,"kind":"fault","data":[]}`), uint(300))
	f.Add([]byte(`{"version":2}`), uint(0))
	f.Fuzz(func(t *testing.T, data []byte, cut uint) {
		h, err := decodeHistory("h.jsonl", bytes.NewReader(data))
		if err != nil {
			require.Regexp(t, `^h.jsonl:[1-9]\d*:1: .*; `, err)
			return
		}
		for i := 1; i < len(h.Events); i++ {
			require.LessOrEqual(t, h.Events[i-1].At, h.Events[i].At)
		}
		var r judge.Result
		judge.Judge(&r, h, nil)
		require.NoError(t, report.Page(io.Discard, &r, h))

		// What follows the last line break may be anything, and so may its beginning.
		lines := data[:bytes.LastIndexByte(data, '\n')+1]
		short, err := decodeHistory("h.jsonl", bytes.NewReader(lines[:cut%uint(len(lines)+1)]))
		require.NoError(t, err)
		require.Equal(t, short.Events, slices.Concat(h.Events[:len(short.Events)]))
	})
}
