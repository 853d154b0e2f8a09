package cache

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// slowCache takes so long over each request.
type slowCache time.Duration

func (c slowCache) RoundTrip(*http.Request) (*http.Response, error) {
	time.Sleep(time.Duration(c))
	return &http.Response{Body: http.NoBody}, nil
}

func TestOnlyOfflineReadsTakeTurns(t *testing.T) {
	const brief = turnWait / 10
	for name, c := range map[string]struct {
		method, uri string
		cutOff      bool
		each, both  time.Duration
	}{
		"offline reads":  {http.MethodGet, "/nodes", true, brief, 2 * brief},
		"a stalled read": {http.MethodGet, "/nodes", true, time.Minute, time.Minute + turnWait},
		"online reads":   {http.MethodGet, "/nodes", false, brief, brief},
		"watches":        {http.MethodGet, "/nodes?watch=true", true, brief, brief},
		"writes":         {http.MethodPatch, "/nodes/a", true, brief, brief},
	} {
		synctest.Test(t, func(t *testing.T) {
			transport := takingTurns{next: slowCache(c.each), turn: make(chan struct{}, 1), cutOff: func() bool { return c.cutOff }}
			began := time.Now() // The clock in here is a fake.
			var calls sync.WaitGroup
			for range 2 {
				calls.Go(func() {
					if resp, err := transport.RoundTrip(httptest.NewRequest(c.method, c.uri, nil)); assert.NoError(t, err) {
						_ = resp.Body.Close()
					}
				})
			}
			calls.Wait()
			assert.Equal(t, c.both, time.Since(began), name)
		})
	}
}
