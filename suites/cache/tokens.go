package cache

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
	"github.com/aftershock/aftershock/suites/internal/faults"
)

const (
	serviceAccounts = "serviceaccounts"
	// clockMargin is the last part of a token's life, in which the clocks may disagree on whether it has ended.
	clockMargin = time.Minute
)

// A tokenRequest is what a client asks for. A cache may keep a token for that very request alone.
type tokenRequest struct {
	Account  scope         `json:"account"`
	Lifetime time.Duration `json:"lifetime"`
}

func (s RequestToken) request() tokenRequest {
	account := newRequest(s.Client, serviceAccounts, s.Namespace, s.ServiceAccount, "").scope
	return tokenRequest{account, cmp.Or(s.Lifetime, time.Hour)}
}

// A tokenReply is the outcome of a request for a token. It never holds the token.
type tokenReply struct {
	tokenRequest
	Began time.Duration `json:"began"`
	// Status is 0 when no answer came.
	Status int `json:"status"`
	// Granted is set if a token came. It ends at Expires on the history's clock, if no time is skipped.
	Granted bool          `json:"granted,omitempty"`
	Expires time.Duration `json:"expires,omitempty"`
}

func (tokenReply) Kind() string { return "cache.token" }

func (r tokenReply) String() string {
	call := fmt.Sprintf("token of %s for %s", r.Lifetime, r.Account)
	switch {
	case r.Granted:
		return call + ": granted"
	case r.Status == 0:
		return call + ": no answer"
	}
	return fmt.Sprintf("%s: %d, and no token", call, r.Status)
}

func (d *driver) requestToken(ctx context.Context, s RequestToken) error {
	if ready, err := d.prepare(ctx, configMaps, s.Namespace); !ready {
		return err
	}
	if !faults.Outage(d.world) {
		account := fmt.Sprintf(accountManifest, s.ServiceAccount, cmp.Or(s.Namespace, defaultNamespace))
		if _, err := d.ensure(ctx, serviceAccounts, account); err != nil {
			return fmt.Errorf("creating the service account %s: %w", s.ServiceAccount, err)
		}
	}
	if err := d.awaitOnlineUnlessFaulted(ctx); err != nil {
		return err
	}
	d.tokens = including(d.tokens, s.request())
	_, err := d.unlessHeld(ctx, func(ctx context.Context) { d.fetchToken(ctx, s.request()) })
	return err
}

// fetchToken records the reply.
func (d *driver) fetchToken(ctx context.Context, q tokenRequest) {
	r := tokenReply{tokenRequest: q, Began: d.world.Now()}
	namespace, name := splitKey(q.Account.Name)
	uri := fmt.Sprintf("/api/v1/namespaces/%s/serviceaccounts/%s/token", cmp.Or(namespace, defaultNamespace), name)
	body := fmt.Appendf(nil, `{"apiVersion":"authentication.k8s.io/v1","kind":"TokenRequest","spec":{"expirationSeconds":%d}}`,
		q.Lifetime/time.Second)
	var answer []byte
	r.Status, answer, _ = d.send(ctx, plain(q.Account), http.MethodPost, uri, body) // The status tells of an error.
	var issued authenticationv1.TokenRequest
	if succeeded(r.Status) && json.Unmarshal(answer, &issued) == nil && issued.Status.Token != "" {
		r.Granted, r.Expires = true, d.world.Now()+min(time.Until(issued.Status.ExpirationTimestamp.Time), 2*step.MaxClockMove)
		d.news.Add(1)
	}
	d.world.Record(q.Account.Client, r)
}

// witnessToken has a fresh token delivered, if the scenario asked for any. On it the cache shows whether it keeps them.
func (d *driver) witnessToken(ctx context.Context) error {
	if len(d.tokens) == 0 {
		return nil
	}
	return d.requestToken(ctx, RequestToken{ServiceAccount: witness, Client: d.tokens[0].Account.Client})
}

// A tokenPromise is a token that offline requests must be given, or another in its place, from some time on.
type tokenPromise struct {
	history.Entry[tokenReply]
	due time.Duration
}

func tokenStaysAvailable(h *history.History) (j harness.Judgement) {
	replies := history.All[tokenReply](h)
	if len(replies) == 0 {
		return j
	}
	f := newFacts(h)
	if !f.keepsTokens(replies) {
		return j
	}
	promises := map[tokenRequest][]tokenPromise{}
	for _, e := range replies {
		r := e.Value
		if r.Granted && !f.cutOff(r.Began, e.At) {
			promises[r.tokenRequest] = append(promises[r.tokenRequest], tokenPromise{e, f.storedBy(r.Account, r.Began, e.At)})
		}
		p, owed := f.tokenOwed(promises[r.tokenRequest], e)
		if !owed {
			continue
		}
		j.Evidence++
		if !r.Granted || r.Expires < r.Began+f.skipped(r.Began)-clockMargin {
			j.ViolateAs(f.tokenKind(p, e), proof(p.Event, e.Event),
				"%s got no valid token while cut off, though one that it was given had not expired", r.Account)
		}
	}
	return j
}

// keepsTokens reports whether a process that was never online granted a token.
func (f *facts) keepsTokens(replies []history.Entry[tokenReply]) bool {
	for _, e := range replies {
		if e.Value.Granted && f.cutOff(f.startBefore(e.Value.Began), e.At) {
			return true
		}
	}
	return false
}

// tokenOwed returns the last promise that was due at a request, and whether that binds the answer.
func (f *facts) tokenOwed(promises []tokenPromise, e history.Entry[tokenReply]) (tokenPromise, bool) {
	r := e.Value
	if r.Status == 0 || !f.offline(r.Began, e.At) {
		return tokenPromise{}, false
	}
	for i := len(promises) - 1; i >= 0; i-- {
		if p := promises[i]; p.due <= r.Began {
			from := p.Value.Began
			// A cache has only its own clock to tell whether a token is valid.
			excused := f.tampered(r.Account, from, e.At) || f.diskFailed(r.Account, from, e.At) ||
				f.restored(from, e.At) || f.skews.Overlap(from, e.At)
			return p, !excused && e.At+f.skipped(e.At)+clockMargin < p.Value.Expires
		}
	}
	return tokenPromise{}, false
}

// skipped returns how far the API server's clock had been moved by some time.
func (f *facts) skipped(at time.Duration) (sum time.Duration) {
	for _, s := range f.skips {
		if s.From <= at {
			by, _ := time.ParseDuration(s.Mode) // The harness wrote it.
			sum += by
		}
	}
	return sum
}
