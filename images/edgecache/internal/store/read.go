package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
)

// ErrUnknown means that the store cannot tell what was asked: it was never stored, or has been lost.
var ErrUnknown = errors.New("not in the cache")

// Get returns a list of the one object of that name, or an empty list if the object is known not to exist.
func (s *Store) Get(ctx context.Context, c Collection, name string) (List, error) {
	file := path.Join(c.dir(), name)
	t := s.locks.enqueue(file, false)
	defer s.locks.release(t)
	if err := s.enter(ctx, t); err != nil {
		return List{}, err
	}

	e, found := s.memory.get(file)
	if !found {
		stored, err := s.readObject(file)
		if err != nil {
			return List{}, err
		}
		if len(stored.damaged) > 0 {
			return List{}, fmt.Errorf("%s: %w", file, errDamaged)
		}
		if m, _, ok := stored.manifests.newest(c.dir(), Selector{}); ok && !m.lists(file) {
			return List{Kind: m.Kind, Version: m.Version}, nil
		}
		e, found = stored.entries[file]
	}
	switch {
	case !found || e.uncertain():
		return List{}, ErrUnknown
	case e.gone != nil:
		return List{Kind: e.gone.Kind, Version: e.version}, nil
	default:
		return List{Kind: e.object.GetKind(), Version: e.version, Items: []Entry{e}}, nil
	}
}

// List returns all that the selector matches, or an error: never a part.
//
// The result has the version of the last whole list, even when some items are newer. Nothing says that the store saw
// every change since then, so that is the only point from which a watch misses nothing.
func (s *Store) List(ctx context.Context, c Collection, selector Selector) (List, error) {
	t := s.locks.enqueue(c.dir(), false)
	defer s.locks.release(t)
	if err := s.enter(ctx, t); err != nil {
		return List{}, err
	}

	stored, err := s.readCollection(c, selector)
	if err != nil {
		return List{}, err
	}
	m, filtered, found := stored.manifests.newest(c.dir(), selector)
	if !found {
		return List{}, ErrUnknown
	}
	if len(stored.damaged) > 0 {
		return List{}, fmt.Errorf("%s: %w", stored.damaged[0], errDamaged)
	}
	for _, file := range m.Files {
		if _, ok := stored.entries[file]; !ok && within(file, c.dir()) && !stored.manifests.ruleOut(file, m.Version) {
			return List{}, fmt.Errorf("%s: %w", file, ErrUnknown)
		}
	}

	l := List{Kind: m.Kind, Version: m.Version}
	for _, file := range slices.Sorted(maps.Keys(stored.entries)) {
		switch e := stored.entries[file]; {
		case e.version <= m.Version && !m.lists(file): // Left over from before the list.
		case e.uncertain() && e.gone.Selector != selector.key:
			return List{}, fmt.Errorf("%s: %w", file, ErrUnknown)
		case e.gone != nil:
		case filtered && e.version <= m.Version, selector.matches(e.object):
			l.Items = append(l.Items, e)
		}
	}
	return l, nil
}
