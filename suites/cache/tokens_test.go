package cache

import (
	"net/http"
	"testing"
	"time"

	"github.com/aftershock/aftershock/harness/history"
)

// token answers a request with one that expires at some time of the story, or with none.
func (s *story) token(account string, expires time.Duration) *story {
	r := tokenReply{tokenRequest: RequestToken{ServiceAccount: account}.request(), Began: s.now + time.Millisecond}
	if r.Status = http.StatusServiceUnavailable; expires > 0 {
		r.Status, r.Granted, r.Expires = http.StatusCreated, true, expires
	}
	return s.add(r)
}

// skips moves the clocks of the API server and of the cache.
func (s *story) skips(by string) *story {
	for _, node := range []string{"", role} {
		s.faults++
		s.add(history.Fault{ID: s.faults, Verb: "skip-time", Stage: history.Bit, Node: node, Mode: by}).end("skip-time")
	}
	return s
}

func TestTokenStaysAvailable(t *testing.T) {
	const hour, none = time.Hour, 0
	given := func() *story { return begin().token("app", hour) }
	// The witness shows that the cache keeps tokens, and is itself no evidence.
	offline := func(s *story) *story { return s.cut().restart().token(witness, 9*hour) }
	cases{
		"kept":                     {held, offline(given().quiet()).token("app", hour)},
		"refused":                  {violated, offline(given().quiet()).token("app", none)},
		"refused when due":         {violated, offline(given().quiet().skips("50m")).token("app", none)},
		"refused once expired":     {noEvidence, offline(given().quiet().skips("30m").skips("30m")).token("app", none)},
		"an earlier one is served": {violated, offline(given().skips("2h").token("app", 3*hour).quiet()).token("app", hour)},
		"another account":          {noEvidence, offline(given().quiet()).token("other", none)},
		"killed before the write":  {noEvidence, offline(given().fault("crash").quiet()).token("app", none)},
		"its files were removed":   {noEvidence, offline(given().quiet().tamper("remove-files", "kubelet")).token("app", none)},
		"its clock was wrong":      {noEvidence, offline(given().quiet().fault("set-clock")).token("app", none)},
		"it keeps none on disk":    {noEvidence, given().quiet().cut().token("app", hour).restart().token("app", none)},
	}.run(t, "token-stays-available")
}
