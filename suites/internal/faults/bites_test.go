package faults

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/harness/history"
)

func TestBites(t *testing.T) {
	type seconds = [2]float64
	for name, c := range map[string]struct {
		verb    string
		catches []int
		want    []seconds
	}{
		"a fault that never bit":       {"partition", nil, nil},
		"a hold that caught nothing":   {"hold-disk", nil, nil},
		"a partition, proved late":     {"partition", []int{50}, []seconds{{10, 90}}},
		"a hold, from its catch":       {"hold-request", []int{50}, []seconds{{49, 90}}},
		"a failure, at each catch":     {"fail-disk", []int{10, 50}, []seconds{{10, 10}, {49, 50}}},
		"more catches than are listed": {"fill-disk", slices.Repeat([]int{50}, 200), []seconds{{49, 50}, {49, 90}}},
	} {
		var h history.History
		h.Add(10*time.Second, "n", history.Fault{ID: 1, Verb: c.verb, Stage: history.Injected})
		for _, at := range c.catches {
			h.Add(time.Duration(at)*time.Second, "n", history.Fault{ID: 1, Verb: c.verb, Stage: history.Bit})
		}
		h.Add(90*time.Second, "n", history.Fault{ID: 1, Verb: c.verb, Stage: history.Healed})
		var got []seconds
		for _, b := range Bites(&h) {
			got = append(got, seconds{b.From.Seconds(), b.To.Seconds()})
		}
		assert.Equal(t, c.want, slices.Compact(got), name)
	}
}
