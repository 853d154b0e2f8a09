//go:build linux

package disk

import (
	"slices"
	"syscall"

	"github.com/aftershock/aftershock/internal/nodeapi"
)

// change is one atomic change to directories: the entry to stops naming victim
// and comes to name node. Either may be nil. A rename also empties from.
type change struct {
	node, victim *Node
	from, to     entry
	// partner is set in an exchange, in place of victim. It goes the other way.
	partner *Node
	// isBirth is set if to is the first name of node.
	isBirth bool
	report  nodeapi.Operation
}

func (c *change) isRename() bool { return c.from.dir != nil }

func (c *change) addsName() bool { return c.node != nil && !c.isRename() }

func (c *change) entries() []entry {
	if c.isRename() {
		return []entry{c.from, c.to}
	}
	return []entry{c.to}
}

func (c *change) reparentsDir() bool {
	return c.isRename() && c.from.dir != c.to.dir && (c.node.attr.IsDir() || c.partner != nil && c.partner.attr.IsDir())
}

// demand describes the changes that must become durable.
type demand struct {
	all bool
	// entries and dirs ask for every change to an entry, or to any entry of a directory.
	entries map[entry]bool
	dirs    map[*Node]bool
	// births asks only for the creation of a node.
	births map[*Node]bool
	// reparents asks for every move of a directory to another parent. Storing
	// those out of order could put a directory inside itself.
	reparents bool
}

func newDemand() *demand {
	return &demand{entries: map[entry]bool{}, dirs: map[*Node]bool{}, births: map[*Node]bool{}}
}

func everything() *demand {
	w := newDemand()
	w.all = true
	return w
}

// fsyncOf asks for the creation of n, and for its entries if it has any.
func fsyncOf(n *Node) *demand {
	w := newDemand()
	w.dirs[n], w.births[n] = true, true
	return w
}

// pathTo asks for e and for each entry above it.
func pathTo(e entry) *demand {
	w := newDemand()
	for w.entries[e] = true; !e.dir.isRoot(); w.entries[e] = true {
		e = e.dir.names[0]
	}
	return w
}

func (w *demand) covers(c *change) bool {
	return w.all ||
		w.reparents && c.reparentsDir() ||
		c.isBirth && w.births[c.node] ||
		slices.ContainsFunc(c.entries(), func(e entry) bool { return w.entries[e] || w.dirs[e.dir] })
}

// addPrerequisites asks for the earlier changes without which c would make no sense.
func (w *demand) addPrerequisites(c *change) {
	for _, e := range c.entries() {
		w.entries[e], w.births[e.dir] = true, true
	}
	if c.victim != nil && c.victim.attr.IsDir() {
		w.dirs[c.victim] = true
	}
	w.reparents = w.reparents || c.reparentsDir()
}

// commit stores the demanded changes and their prerequisites, oldest first.
// Each is one atomic step, so dying halfway leaves a state that a real disk could show.
func (d *Disk) commit(w *demand) error {
	chosen := make([]bool, len(d.journal))
	for i, c := range slices.Backward(d.journal) {
		if chosen[i] = w.covers(c); chosen[i] {
			w.addPrerequisites(c)
		}
	}
	var err error
	for i, c := range d.journal {
		if !chosen[i] {
			continue
		}
		if err = d.storeChange(c); err != nil {
			break
		}
		d.journal[i] = nil
	}
	d.journal = slices.DeleteFunc(d.journal, func(c *change) bool { return c == nil })
	return err
}

func (d *Disk) storeChange(c *change) error {
	if c.victim != nil {
		if err := d.rescue(c.victim); err != nil {
			return err
		}
	}
	// A node from the image must take its inode number with it.
	for _, n := range []*Node{c.node, c.partner} {
		if n != nil && n.isStored() {
			if err := d.storeXattrs(n); err != nil {
				return err
			}
		}
	}
	var err error
	switch to := c.to.storedPath(); {
	case c.node == nil:
		err = d.store.remove(to, c.victim.attr.IsDir())
	case c.partner != nil:
		err = d.store.exchange(c.from.storedPath(), to)
	case c.isRename():
		err = d.store.rename(c.from.storedPath(), to)
	case c.node.isStored():
		err = d.store.link(c.node.storedPath(), to)
	default:
		c.node.storedXattrs = c.node.backingXattrs()
		err = d.store.create(to, c.node.synced, c.node.storedXattrs, c.node.target, c.node.saved)
	}
	if err != nil {
		return err
	}
	if c.victim != nil {
		c.victim.stored = without(c.victim.stored, c.to)
	}
	if c.partner != nil {
		c.partner.stored = append(without(c.partner.stored, c.to), c.from)
	}
	if c.node != nil {
		c.node.stored = append(without(c.node.stored, c.from), c.to)
		c.node.saved = nil
	}
	if c.addsName() {
		c.node.pendingNames--
	}
	return nil
}

// rescue copies into memory a file that is about to lose its last stored name while it is still wanted.
func (d *Disk) rescue(n *Node) error {
	if n.attr.Type() != syscall.S_IFREG || len(n.stored) > 1 || n.pins == 0 && n.pendingNames == 0 {
		return nil
	}
	var err error
	n.saved, err = d.store.readPages(n.storedPath())
	return err
}
