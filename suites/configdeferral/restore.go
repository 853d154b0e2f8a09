package configdeferral

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

// A numbering keeps the history's generations rising, though a restore of the controller's disk takes the controller's
// own back. The config that comes back is one more edit: it is what the device is sent, and must then obey.
type numbering struct {
	// last is the newest config, as the controller gave it, and offset what the history adds to its generation.
	last   config
	offset int64
	// first holds the history's first generation for each of the controller's.
	first map[int64]int64
	// hashes holds the history's latest name for each hash, which differs once a hash has come back.
	hashes map[string]string
	// generations holds the controller's generation for each hash.
	generations map[string]int64
}

// rewind is given the config with which a restored controller started.
func (n *numbering) rewind(c config) {
	if c.Generation <= n.last.Generation && c.Hash != n.last.Hash {
		n.offset += n.last.Generation + 1 - c.Generation
		n.last = config{}
	}
}

// config returns a config as the history has it, and whether it is news.
func (n *numbering) config(c config) (config, bool) {
	if c.Generation <= n.last.Generation {
		return c, false
	}
	if n.first == nil {
		n.first, n.hashes, n.generations = map[int64]int64{}, map[string]string{}, map[string]int64{}
	}
	n.last, n.generations[c.Hash] = c, c.Generation
	c.Generation += n.offset
	if n.offset > 0 && n.hashes[c.Hash] != "" {
		c.Hash = fmt.Sprintf("%s@%d", c.Hash, c.Generation)
	}
	n.hashes[n.last.Hash] = c.Hash
	n.first[n.last.Generation] = cmp.Or(n.first[n.last.Generation], c.Generation)
	return c, true
}

func (n *numbering) poll(p poll) poll {
	p.Generation, p.Hash = p.Generation+n.offset, cmp.Or(n.hashes[p.Hash], p.Hash)
	return p
}

// backup takes a reported generation for the oldest that it can mean, which holds the device to the least.
func (n *numbering) backup(generation int64) int64 { return cmp.Or(n.first[generation], generation) }

// heldIn returns the generation whose hash is in a checkpoint, as backup would number it, or 0.
func (n *numbering) heldIn(checkpoint []byte) (generation int64) {
	for hash, g := range n.generations {
		if hash != "" && bytes.Contains(checkpoint, []byte(hash)) {
			generation = max(generation, n.backup(g))
		}
	}
	return generation
}

// restored reports whether a fault has taken the controller's disk back. Without one, a lost config is a bug.
func restored(h *history.History) bool {
	return slices.ContainsFunc(h.Faults(), func(f history.Span) bool {
		return f.Node == controllerRole && harness.Has(f, step.RewindsDisk)
	})
}
