package requests

import (
	"bytes"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/aftershock/aftershock/images/harness/proxy/internal/kube"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// compaction makes old versions stay expired after their watches have been
// ended. The upstream has forgotten nothing, so a client that resumed would get
// the discarded events after all, and a failure to list again would go unseen.
//
// The proxy does not know the upstream's version at the moment of the
// compaction. So every version is expired until a list shows one that is not.
type compaction struct {
	match linkapi.Match
	// oldest is, by resource, the lowest version that a list has returned since.
	oldest map[string]uint64
}

// watches holds a link's open watches and its compactions, under one lock so that no watch slips between them.
type watches struct {
	mu          sync.Mutex
	open        []*watch
	compactions []*compaction
}

func (ws *watches) expire(match linkapi.Match) int {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.compactions = slices.DeleteFunc(ws.compactions, func(c *compaction) bool { return c.match == match })
	ws.compactions = append(ws.compactions, &compaction{match: match, oldest: map[string]uint64{}})
	before := len(ws.open)
	ws.open = slices.DeleteFunc(ws.open, func(w *watch) bool {
		if !match.Selects(w.request, nil) {
			return false
		}
		w.end(errExpired)
		return true
	})
	return before - len(ws.open)
}

// add enters a watch that starts at the version past, unless that has expired. It returns the compactions that precede it.
func (ws *watches) add(w *watch, past string) (compactions []*compaction, expired bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.expiredLocked(w.request, past) {
		return nil, true
	}
	ws.open = append(ws.open, w)
	return slices.Clone(ws.compactions), false
}

func (ws *watches) remove(w *watch) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.open = slices.DeleteFunc(ws.open, func(other *watch) bool { return other == w })
}

// compactionsOf returns the compactions so far that have to learn from this request, if it is a list.
func (ws *watches) compactionsOf(request linkapi.Request) []*compaction {
	if request.Verb != linkapi.List {
		return nil
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	// A client may list more widely than it watches, so the resource alone decides.
	return slices.DeleteFunc(slices.Clone(ws.compactions), func(c *compaction) bool {
		return !(linkapi.Match{Resource: c.match.Resource}).Selects(request, nil)
	})
}

func (ws *watches) expired(request linkapi.Request, past string) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.expiredLocked(request, past)
}

func (ws *watches) expiredLocked(request linkapi.Request, past string) bool {
	return past != "" && slices.ContainsFunc(ws.compactions, func(c *compaction) bool {
		oldest, listed := c.oldest[resourceOf(request)]
		return c.match.Selects(request, nil) && (!listed || number(past) < oldest)
	})
}

// relisted notes that a client was given the whole state, at that version, after these compactions.
func (ws *watches) relisted(after []*compaction, request linkapi.Request, version string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, c := range after {
		if oldest, listed := c.oldest[resourceOf(request)]; !listed || number(version) < oldest {
			c.oldest[resourceOf(request)] = number(version)
		}
	}
}

func resourceOf(request linkapi.Request) string { return request.Resource + "." + request.Group }

// number orders versions. Those that are not numbers all count as 0, so any list revives them.
func number(version string) uint64 {
	n, _ := strconv.ParseUint(version, 10, 64)
	return n
}

// inspectList refuses a list of an expired version, and learns the version of any other.
func (x *exchange) inspectList(resp *http.Response, encoding kube.Encoding) error {
	query := x.in.URL.Query()
	if x.layer.watches.expired(x.request, kube.PastVersion(x.request, query)) {
		_ = resp.Body.Close()
		x.request.Status, resp.StatusCode = http.StatusGone, http.StatusGone
		resp.Header.Set("Content-Type", "application/json")
		replaceBody(resp, io.NopCloser(bytes.NewReader(kube.Expired().JSON())))
		return nil
	}
	if query.Get("continue") != "" {
		return nil // A later page has the version of the first, which may be from before.
	}
	// The version of a list of custom resources comes after its items.
	body, _, err := peek(&resp.Body, math.MaxInt64)
	if err == nil {
		x.layer.watches.relisted(x.compactions, x.request, encoding.ListVersion(body))
	}
	return err
}
