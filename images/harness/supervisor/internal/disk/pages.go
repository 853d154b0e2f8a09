//go:build linux

package disk

import "maps"

const pageSize = 4096

type page [pageSize]byte

// pages holds parts of a file, by offset divided by pageSize.
type pages map[int64]*page

// overlay copies the pages that fall within buf, which stands at off in the file.
func (p pages) overlay(buf []byte, off int64) {
	for len(buf) > 0 {
		within := off % pageSize
		n := min(int64(len(buf)), pageSize-within)
		if data := p[off/pageSize]; data != nil {
			copy(buf[:n], data[within:])
		}
		buf, off = buf[n:], off+n
	}
}

// cut forgets every byte from size on.
func (p pages) cut(size int64) {
	maps.DeleteFunc(p, func(index int64, _ *page) bool { return index*pageSize >= size })
	if last := p[size/pageSize]; last != nil {
		clear(last[size%pageSize:])
	}
}
