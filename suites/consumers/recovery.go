package consumers

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/harness/history"
)

// newcomer is the consumer that the audit adds.
var newcomer = PutConsumer{Name: "aftershock-probe", Key: "aftershock-probe"}

// checkRecovery adds a consumer, since a view may be right only because nothing has been asked of the system since a
// fault, or at all. A conflict that was left unsettled may be what blocks it, which is for another invariant to say.
func (d *driver) checkRecovery(ctx context.Context, last view) error {
	h := d.world.History()
	worked, bit := everWorked(h), slices.ContainsFunc(h.Faults(), func(f history.Span) bool { return f.Bit })
	collides := func(c consumer) bool { return slices.ContainsFunc(last.Consumers, c.collidesWith) }
	if worked && !bit || !last.right() && (!worked || slices.ContainsFunc(last.Consumers, collides)) {
		return nil
	}
	if err := d.putConsumer(ctx, newcomer); err != nil {
		return err
	}
	who := refTo("", newcomer.Name)
	served := func(v view) bool { return slices.ContainsFunc(v.Answers, func(a answer) bool { return a.serves(who) }) }
	judged := func(v view) bool {
		c, _ := v.consumer(who)
		return c.Verdict != ""
	}
	s, err := d.watch(ctx, "a new consumer to be served", func(s *stillness) bool {
		return s.looked && (judged(s.view) && served(s.view) || d.final(s) && s.stood() >= d.longPatience())
	})
	if err != nil {
		return err
	}
	c, _ := s.view.consumer(who)
	var failure string
	if !judged(s.view) || !served(s.view) {
		failure = fmt.Sprintf("after %s, %s", s, cmp.Or(s.view.lacksVerdict(who), c.String()))
	}
	controller := cmp.Or(d.leader(s), d.world.Nodes(roleController)[0].Name())
	switch {
	case failure != "" && !worked:
		return cmp.Or(lacksAccess(d.world.History()),
			fmt.Errorf("no consumer was ever accepted and served: %s", failure))
	case c.Verdict != accepted:
		d.world.Record(controller, history.Recovery{Work: "accept a new consumer", Failure: failure})
	default:
		d.world.Record(controller, history.Recovery{Work: "accept a new consumer"})
		d.world.Record(roleGateway, history.Recovery{Work: "serve a new consumer", Failure: failure})
	}
	return nil
}

// everWorked reports whether the controller has accepted a consumer, and the gateway has served one.
func everWorked(h *history.History) bool {
	return len(latest(h, history.Never, func(c consumer) bool { return c.Verdict == accepted })) > 0 &&
		len(latest(h, history.Never, func(a answer) bool { return a.Status == http.StatusOK })) > 0
}

// lacksAccess names the requests that were forbidden at every try, if the system has never worked.
func lacksAccess(h *history.History) error {
	var forbidden, allowed []string
	for _, e := range history.All[history.Request](h) {
		r := e.Value
		what := strings.TrimSuffix(fmt.Sprintf("%s %s/%s", r.Verb, r.Resource, r.Subresource), "/")
		switch {
		case r.Link != linkController || r.Resource == "":
		case r.Status == http.StatusForbidden:
			forbidden = append(forbidden, what)
		case r.Status > 0 && r.Status < http.StatusBadRequest:
			allowed = append(allowed, what)
		}
	}
	slices.Sort(forbidden)
	forbidden = slices.DeleteFunc(slices.Compact(forbidden), func(what string) bool {
		return slices.Contains(allowed, what)
	})
	if len(forbidden) == 0 || everWorked(h) {
		return nil
	}
	return fmt.Errorf("the API server forbids the controller to %s; grant that in the target's objects",
		strings.Join(forbidden, ", "))
}
