package proxy

import (
	"log/slog"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aftershock/aftershock/images/edgecache/internal/defect"
	"github.com/aftershock/aftershock/images/edgecache/internal/store"
)

func (p *Proxy) recordReply(req request, body []byte) {
	if req.verb == verbWrite && req.query.Has("dryRun") && !p.defects.On(defect.DryRunCached) {
		return
	}
	record := p.recordObject
	if req.verb == verbList {
		record = p.recordPage
	}
	if req.verb == verbToken {
		record = p.recordToken
	}
	if err := record(req, body); err != nil {
		slog.Warn("reply not stored", "resource", req.collection.Resource, "err", err)
	}
}

func (p *Proxy) recordObject(req request, body []byte) error {
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(body); err != nil {
		return err
	}
	if object.GetResourceVersion() == "" {
		return nil // A status or a review: an answer, and no object that the API server keeps.
	}
	e, err := store.Present(&object)
	if err == nil {
		p.store.Put(req.collection, e)
	}
	return err
}

func (p *Proxy) recordPage(req request, body []byte) error {
	var page unstructured.UnstructuredList
	if err := page.UnmarshalJSON(body); err != nil {
		return err
	}
	version, err := store.ParseVersion(page.GetResourceVersion())
	if err != nil {
		return err
	}
	items := make([]store.Entry, len(page.Items))
	for i := range page.Items {
		if items[i], err = store.Present(&page.Items[i]); err != nil {
			return err
		}
	}
	if all, complete := p.pages.add(req, items, page.GetContinue()); complete {
		return p.recordList(req, store.List{Kind: strings.TrimSuffix(page.GetKind(), "List"), Version: version, Items: all})
	}
	for _, e := range items {
		p.store.Put(req.collection, e)
	}
	return nil
}

// recordList stores a whole list, whether it came in one reply, in pages or as the start of a watch.
func (p *Proxy) recordList(req request, l store.List) error {
	if req.name == "" {
		p.store.PutList(req.collection, req.selector, l)
		return nil
	}
	for _, e := range l.Items {
		p.store.Put(req.collection, e)
	}
	if len(l.Items) > 0 {
		return nil
	}
	missing := placeholder(req, l)
	missing.SetNamespace(req.collection.Namespace)
	missing.SetName(req.name)
	e, err := store.Gone(missing, store.Selector{})
	if err == nil {
		p.store.Put(req.collection, e)
	}
	return err
}

// pages joins the pages of lists. It follows only the latest few lists of each kind, which bounds what abandoned ones cost.
type pages struct {
	mu   sync.Mutex
	open map[listID][]partialList
}

const maxOpenLists = 8

type listID struct {
	collection     store.Collection
	name, selector string
}

type partialList struct {
	items []store.Entry
	next  string
}

// add takes a page and the token of the next one. It returns the whole list when it has seen every page.
func (p *pages) add(req request, items []store.Entry, next string) (all []store.Entry, complete bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	id := listID{req.collection, req.name, req.selector.String()}
	if token := req.query.Get("continue"); token != "" {
		i := slices.IndexFunc(p.open[id], func(earlier partialList) bool { return earlier.next == token })
		if i < 0 {
			return nil, false
		}
		items = append(p.open[id][i].items, items...)
		p.open[id] = slices.Delete(p.open[id], i, i+1)
	}
	if next == "" {
		return items, true
	}
	if p.open == nil {
		p.open = map[listID][]partialList{}
	}
	open := p.open[id]
	p.open[id] = append(open[max(len(open)-maxOpenLists+1, 0):], partialList{items, next})
	return nil, false
}
