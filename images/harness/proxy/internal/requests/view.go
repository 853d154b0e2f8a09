package requests

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/aftershock/aftershock/images/harness/proxy/internal/kube"
	"github.com/aftershock/aftershock/internal/linkapi"
)

// RoundTrip asks the upstream, as it is now or, for a read that a frozen view may serve, as it was. The link keeps
// no objects: it lists an exact version with the client's own credentials. If the upstream refuses that, as it does
// after a compaction, the client gets the present, which is always a right answer.
func (x *exchange) RoundTrip(out *http.Request) (*http.Response, error) {
	upstream := x.transport(x.in)
	if oldest, ok := kube.OldestAccepted(x.request, out); ok {
		x.view = x.layer.rules.frozenView(x.layer.link, x.request, oldest)
	}
	if x.view == nil || !kube.GetsState(x.request, out.URL.Query()) {
		return upstream.RoundTrip(out)
	}
	version := strconv.FormatUint(x.view.Version, 10)
	past, present := x.list(out, version), x.list(out, "")
	if past == nil || present == nil {
		x.view = nil
		return upstream.RoundTrip(out)
	}

	resp, body := past.Response, past.body
	switch {
	case x.request.Verb == linkapi.Watch:
		var err error
		if resp, err = upstream.RoundTrip(kube.WatchFrom(out, version)); err != nil || resp.StatusCode != http.StatusOK {
			return resp, err
		}
		body = past.initialEvents(x.request.StreamedList)
	case x.request.Verb == linkapi.Get && len(past.items) > 0:
		body = past.items[0]
	case x.request.Verb == linkapi.Get:
		resp.StatusCode, body = http.StatusNotFound, kube.Failure(http.StatusNotFound, x.request).JSON()
		resp.Header.Set("Content-Type", "application/json")
	}
	if change := past.changeIn(present); change != nil {
		x.layer.rules.report(x.view, x.request, change)
	}
	replaceBody(resp, prepend(body, resp.Body))
	return resp, nil
}

// A snapshot is a list that the link asked for itself. The body of its Response has been read.
type snapshot struct {
	*http.Response
	encoding kube.Encoding
	body     []byte
	items    [][]byte
}

// list returns nil if it gets no list that the link can read.
func (x *exchange) list(out *http.Request, version string) *snapshot {
	resp, err := x.transport(x.in).RoundTrip(kube.ListAt(x.request, out, version))
	if err != nil {
		return nil
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	encoding := kube.EncodingOf(resp.Header)
	if err != nil || resp.StatusCode != http.StatusOK || encoding == nil {
		return nil
	}
	// An aggregated API may pay no heed to the version.
	if version != "" && encoding.ListVersion(body) != version {
		return nil
	}
	resp.Body = http.NoBody
	return &snapshot{Response: resp, encoding: encoding, body: body, items: encoding.Items(body)}
}

// initialEvents returns the frames with which a watch starts from this state.
func (s *snapshot) initialEvents(streamedList bool) []byte {
	var frames [][]byte
	for _, item := range s.items {
		frames = append(frames, s.encoding.Frame("ADDED", item))
	}
	if streamedList {
		frames = append(frames, s.encoding.Frame("BOOKMARK", s.encoding.EndOfList(s.body)))
	}
	return bytes.Join(frames, nil)
}

// changeIn returns one thing that a later snapshot has and this one hides, or nil if they are alike.
func (s *snapshot) changeIn(later *snapshot) *linkapi.WatchEvent {
	before, after := s.objects(), later.objects()
	for i, old := range before {
		switch j, found := slices.BinarySearchFunc(after, old, byName); {
		case !found:
			return new(old.Event("DELETED"))
		case after[j] != old:
			return new(after[j].Event("MODIFIED"))
		case j > i:
			return new(after[i].Event("ADDED"))
		}
	}
	if len(after) > len(before) {
		return new(after[len(before)].Event("ADDED"))
	}
	return nil
}

func (s *snapshot) objects() (all []kube.Meta) {
	for _, item := range s.items {
		all = append(all, s.encoding.Object(item))
	}
	slices.SortFunc(all, byName)
	return all
}

func byName(a, b kube.Meta) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// awaitThaw keeps a watch that began in a frozen view from getting past it. It reports false for an event to leave out.
func (w *watch) awaitThaw(event linkapi.WatchEvent) (bool, error) {
	view := w.exchange.view
	switch {
	case view == nil || view.released() || event.Type != "ERROR" && number(event.ResourceVersion) <= view.Version:
		return true, nil
	case event.Type == "BOOKMARK":
		return false, nil // None is ever promised, and to hold one would hide nothing.
	}
	w.exchange.layer.rules.report(view, w.request, &event)
	return true, view.await(w.ctx)
}

// frozenView returns the oldest rule whose view can serve a read that accepts versions from oldest on.
func (rs *Rules) frozenView(link string, request linkapi.Request, oldest uint64) *catch {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, r := range rs.armed {
		frozen := r.Action == linkapi.FreezeView && r.After == nil
		if frozen && r.Link == link && oldest <= r.Version && r.Match.Selects(request, nil) {
			return &catch{Rule: r.Rule, release: r.next}
		}
	}
	return nil
}

// freezeAt shows an event to the link's views that wait for one.
func (rs *Rules) freezeAt(link string, request linkapi.Request, event linkapi.WatchEvent) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	version := number(event.ResourceVersion)
	for _, r := range rs.armed {
		if r.Link != link || r.After == nil || version <= r.Version || !r.After.Selects(request, &event) {
			continue
		}
		if r.seen++; r.seen < r.Nth {
			continue
		}
		for _, other := range rs.armed {
			if other == r || r.View != "" && other.View == r.View {
				other.Version, other.After = version, nil
			}
		}
		rs.journal.Add(linkapi.Event{
			Kind: linkapi.ViewFrozen, Link: link, Request: request, Rule: r.ID, Action: r.Action, Object: &event,
		})
	}
}
