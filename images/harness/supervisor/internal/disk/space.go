//go:build linux

package disk

import (
	"cmp"
	"slices"
)

// space is the room that a file has been given, and may still write in when the disk is full.
type space struct {
	// Extents are whole pages, in order and apart. All that is outside them is a hole.
	Extents []extent
	// Reserved is how far fallocate has promised that the file can grow.
	Reserved int64
}

// extent is the bytes from the first offset up to the second.
type extent [2]int64

func pageStart(off int64) int64 { return off - off%pageSize }
func pageEnd(off int64) int64   { return pageStart(off + pageSize - 1) }

// solid is the space of a file that has no hole.
func solid(size int64) (s space) {
	s.add(0, size)
	return s
}

func (s space) clone() space { return space{slices.Clone(s.Extents), s.Reserved} }

// meeting returns the range of the extents that overlap or adjoin the bytes from off to end.
func (s space) meeting(off, end int64) (i, j int) {
	i, _ = slices.BinarySearchFunc(s.Extents, off, func(e extent, at int64) int { return cmp.Compare(e[1], at) })
	j, _ = slices.BinarySearchFunc(s.Extents, end+1, func(e extent, at int64) int { return cmp.Compare(e[0], at) })
	return i, j
}

func (s space) covers(off, end int64) bool {
	i, j := s.meeting(off, end)
	return i < j && s.Extents[i][0] <= off && end <= s.Extents[i][1]
}

// add takes every page that the range touches.
func (s *space) add(off, end int64) {
	if off >= end {
		return
	}
	e := extent{pageStart(off), pageEnd(end)}
	i, j := s.meeting(e[0], e[1])
	if i < j {
		e = extent{min(e[0], s.Extents[i][0]), max(e[1], s.Extents[j-1][1])}
	}
	s.Extents = slices.Replace(s.Extents, i, j, e)
}

// remove gives back the pages that lie wholly within the range.
func (s *space) remove(off, end int64) {
	off, end = pageEnd(off), pageStart(end)
	if i, j := s.meeting(off, end); off < end && i < j {
		rest := []extent{{s.Extents[i][0], off}, {end, s.Extents[j-1][1]}}
		s.Extents = slices.Replace(s.Extents, i, j, slices.DeleteFunc(rest, func(e extent) bool { return e[0] >= e[1] })...)
	}
}

// cut gives back all that lies beyond size.
func (s *space) cut(size int64) {
	s.remove(size, maxSize)
	s.Reserved = min(s.Reserved, size)
}

func (s space) bytes() (sum int64) {
	for _, e := range s.Extents {
		sum += e[1] - e[0]
	}
	return sum
}
