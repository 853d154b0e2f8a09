package faults

import (
	"math/rand/v2"
	"time"

	"github.com/aftershock/aftershock/harness/step"
)

var linkRows = []Row{
	{
		Step: step.Partition{}, Doc: "Cuts a link until it is healed.", Effects: step.Cuts,
		Kinds: []Kind{{Weight: 9, On: Link, Unless: step.Cuts, Make: partition}},
	},
	{
		Step: step.Latency{}, Doc: "Delays a link's bytes until it is healed.", Effects: step.Delays,
		Kinds: []Kind{{Weight: 1, On: Link, Unless: step.Slows | step.Cuts, Make: func(s Site, r *rand.Rand) Fault {
			delay := time.Duration(5+r.IntN(45)) * 2 * time.Millisecond
			return until(step.Latency{Link: s.Link, Node: s.From, Delay: delay, Jitter: delay / 2}, heal(s))
		}}},
	},
	{
		Step: step.Bandwidth{}, Doc: "Limits a link's rate until it is healed.", Effects: step.Throttles,
		Kinds: []Kind{{Weight: 1, On: Link, Unless: step.Slows | step.Cuts, Make: func(s Site, r *rand.Rand) Fault {
			return until(step.Bandwidth{Link: s.Link, Node: s.From, KBPerSecond: 20 + r.IntN(80)}, heal(s))
		}}},
	},
	{Step: step.Heal{}, Doc: "Ends a link's partitions, latency and bandwidth limit."},
	{
		Step: step.Reset{}, Doc: "Breaks a link's open connections with a TCP reset.", Effects: step.EndsWatches,
		Kinds: []Kind{{Weight: 2, On: Link, Unless: step.Cuts, Make: func(s Site, _ *rand.Rand) Fault {
			return once(step.Reset{Link: s.Link, Node: s.From})
		}}},
	},
}

// heal names no node, since an alias may stand for another by then.
func heal(s Site) step.Heal { return step.Heal{Link: s.Link} }

// partition favours a refusal, which a program notices without waiting for a timeout.
func partition(s Site, r *rand.Rand) Fault {
	p := step.Partition{Link: s.Link, Node: s.From, Mode: pick(r, "refuse", "refuse", "stall")}
	if p.Mode == "stall" {
		p.Direction = pick(r, "", "", "to-server", "to-client")
	}
	return until(p, heal(s))
}
