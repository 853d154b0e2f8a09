package main

import (
	"context"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
)

// problems holds the error of the last attempt at each item.
type problems map[string]string

func (p problems) set(item string, err error) {
	if err == nil {
		delete(p, item)
		return
	}
	p[item] = err.Error()
}

// forgetWorkload drops the errors of single apps and volumes, which may no longer be wanted.
func (p problems) forgetWorkload() {
	maps.DeleteFunc(p, func(item, _ string) bool { return strings.Contains(item, "/") })
}

func (p problems) list() []deviceapi.Problem {
	var list []deviceapi.Problem
	for _, item := range slices.Sorted(maps.Keys(p)) {
		list = append(list, deviceapi.Problem{Item: item, Reason: p[item]})
	}
	return list
}

func (a *agent) report() deviceapi.Report {
	report := deviceapi.Report{
		Boot:       a.bootID,
		BootReason: a.bootReason,
		Backup:     a.checkpoints.backup.Generation,
		Apps:       a.apps.running(),
		Volumes:    a.volumes.present,
		OS:         a.os.status(),
		Deferred:   a.deferred(),
		Errors:     a.problems.list(),
	}
	if a.os.fellBack() {
		report.BootReason = "fallback"
	}
	if a.config != nil {
		report.Generation = a.config.Generation
	}
	return report
}

// sendReport reports unless the controller holds this very report. So a failure is retried
// after the next poll.
func (a *agent) sendReport(ctx context.Context, held string) {
	body := deviceapi.Encode(a.report())
	if deviceapi.Digest(body) == held {
		a.os.reported()
		return
	}
	if _, err := a.controller.post(ctx, "report?ack="+url.QueryEscape(a.receipt), body); err != nil {
		slog.Warn("report not delivered", "err", err)
		return
	}
	a.os.reported()
}
