package fleet

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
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

// A Device is what the controller knows of one device. Only the config outlives the process.
type Device struct {
	epoch    string
	settings Settings

	mu           sync.Mutex
	config       deviceapi.Config
	reportDigest string
	// acked is the number of the newest receipt that has come back.
	acked   int64
	seq     int64
	journal []record
}

func newDevice(config deviceapi.Config, s Settings) *Device {
	d := &Device{epoch: rand.Text()[:8], settings: s}
	d.setDesired(config)
	return d
}

// Desired returns the current config.
func (d *Device) Desired() deviceapi.Config {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.config
}

func (d *Device) setDesired(config deviceapi.Config) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.config = config
	d.append(record{Config: &config})
}

// Poll answers a poll, and puts both in the journal.
func (d *Device) Poll(p deviceapi.Poll) deviceapi.Reply {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.overtaken(p.Ack) {
		d.landedLate()
	}
	d.acked = max(d.acked, d.number(p.Ack))
	reply := deviceapi.Reply{Receipt: fmt.Sprintf("%s-%d", d.epoch, d.seq+1), ReportDigest: d.reportDigest}
	if p.Hash != d.config.Hash {
		reply.Config = new(d.config)
	}
	d.append(record{Poll: &pollRecord{Poll: p, Receipt: reply.Receipt, Generation: d.config.Generation, Modified: reply.Config != nil}})
	return reply
}

// Report ignores one that a later poll has overtaken. The device sends another if it still matters.
func (d *Device) Report(r deviceapi.Report, digest, ack string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.overtaken(ack) {
		d.landedLate()
		return
	}
	d.reportDigest = digest
	d.append(record{Report: &r})
}

// overtaken reports whether the device has acknowledged a later reply than the one that a message follows.
func (d *Device) overtaken(ack string) bool {
	return ack != "" && d.number(ack) < d.acked
}

// number is 0 for a receipt of an earlier epoch.
func (d *Device) number(receipt string) int64 {
	n, _ := strconv.ParseInt(strings.TrimPrefix(receipt, d.epoch+"-"), 10, 64)
	return n
}

// landedLate is the defect late-heartbeat-undoes-reconnect. It writes back the status with which the device was restored,
// and keeps the digest, so the device is not asked to report again.
func (d *Device) landedLate() {
	if d.settings.LateHeartbeatUndoesReconnect && d.settings.BootReason == "restore" {
		waiting := deviceapi.Problem{Item: "config", Reason: "waiting for the device to reconnect"}
		d.append(record{Report: &deviceapi.Report{Errors: []deviceapi.Problem{waiting}}})
	}
}

func (d *Device) append(r record) {
	d.seq++
	r.Seq = d.seq
	d.journal = append(d.journal, r)
	if len(d.journal) > d.settings.JournalSize {
		d.journal = d.journal[1:]
	}
}

// page returns the records after a reader's place, or all of them if that is in another epoch.
func (d *Device) page(epoch string, after int64) journalPage {
	d.mu.Lock()
	defer d.mu.Unlock()
	if epoch != d.epoch {
		after = 0
	}
	unread := min(max(d.seq-after, 0), int64(len(d.journal)))
	return journalPage{Epoch: d.epoch, Records: slices.Clone(d.journal[len(d.journal)-int(unread):])}
}
