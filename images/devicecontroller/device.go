package main

import (
	"crypto/rand"
	"fmt"
	"slices"
	"sync"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
)

// record is one entry of a device's journal. Exactly one of its pointers is set.
type record struct {
	Seq    int64             `json:"seq"`
	Config *deviceapi.Config `json:"config,omitempty"`
	Poll   *pollRecord       `json:"poll,omitempty"`
	Report *deviceapi.Report `json:"report,omitempty"`
}

// pollRecord is a poll and what it was told.
type pollRecord struct {
	deviceapi.Poll
	Receipt string `json:"receipt"`
	// Generation was current at the time. Modified says whether the reply carried it.
	Generation int64 `json:"generation"`
	Modified   bool  `json:"modified"`
}

// journalPage is a stretch of the journal. Seq starts again from 1 with each new epoch.
type journalPage struct {
	Epoch   string   `json:"epoch"`
	Records []record `json:"records"`
}

// device is what the controller knows of one device. Only the config outlives the process.
type device struct {
	epoch       string
	journalSize int

	mu           sync.Mutex
	config       deviceapi.Config
	reportDigest string
	seq          int64
	journal      []record
}

func newDevice(config deviceapi.Config, journalSize int) *device {
	d := &device{epoch: rand.Text()[:8], journalSize: journalSize}
	d.setDesired(config)
	return d
}

func (d *device) desired() deviceapi.Config {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.config
}

func (d *device) setDesired(config deviceapi.Config) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.config = config
	d.append(record{Config: &config})
}

func (d *device) poll(p deviceapi.Poll) deviceapi.Reply {
	d.mu.Lock()
	defer d.mu.Unlock()
	reply := deviceapi.Reply{Receipt: fmt.Sprintf("%s-%d", d.epoch, d.seq+1), ReportDigest: d.reportDigest}
	if p.Hash != d.config.Hash {
		reply.Config = new(d.config)
	}
	d.append(record{Poll: &pollRecord{Poll: p, Receipt: reply.Receipt, Generation: d.config.Generation, Modified: reply.Config != nil}})
	return reply
}

func (d *device) report(r deviceapi.Report, digest string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reportDigest = digest
	d.append(record{Report: &r})
}

func (d *device) append(r record) {
	d.seq++
	r.Seq = d.seq
	d.journal = append(d.journal, r)
	if len(d.journal) > d.journalSize {
		d.journal = d.journal[1:]
	}
}

// page returns the records after a reader's place, or all of them if that is in another epoch.
func (d *device) page(epoch string, after int64) journalPage {
	d.mu.Lock()
	defer d.mu.Unlock()
	if epoch != d.epoch {
		after = 0
	}
	unread := min(max(d.seq-after, 0), int64(len(d.journal)))
	return journalPage{Epoch: d.epoch, Records: slices.Clone(d.journal[len(d.journal)-int(unread):])}
}
