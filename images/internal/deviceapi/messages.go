package deviceapi

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// MaxBody is the size in bytes of the largest message that either side reads.
const MaxBody = 1 << 20

// Poll is the body of POST /v1/devices/{device}/poll.
type Poll struct {
	Boot string `json:"boot"`
	// Hash names the config that the agent has saved and taken up since it started, if any.
	Hash string `json:"hash,omitempty"`
	// Ack repeats the receipt of the last reply that arrived. A poll can reach the controller
	// long after the device gave up on it, so only this tells that a reply was received.
	Ack string `json:"ack,omitempty"`
}

// Reply answers a Poll.
type Reply struct {
	Receipt string `json:"receipt"`
	// Config is nil when the poll's hash is current.
	Config *Config `json:"config,omitempty"`
	// ReportDigest is the Digest of the report that the controller holds. The device reports
	// whenever its own differs, which mends a lost, overtaken or forgotten report alike.
	ReportDigest string `json:"reportDigest,omitempty"`
}

// Report is the body of POST /v1/devices/{device}/report: the device's whole state.
type Report struct {
	Boot       string `json:"boot"`
	BootReason string `json:"bootReason,omitempty"`
	// Generation is that of the config in use, and Backup that of the backup checkpoint; 0 for none.
	Generation int64 `json:"generation"`
	Backup     int64 `json:"backup"`
	// Apps are those that run, and Volumes those that are safely on disk.
	Apps     []App     `json:"apps,omitempty"`
	Volumes  []string  `json:"volumes,omitempty"`
	OS       OS        `json:"os"`
	Deferred []Problem `json:"deferred,omitempty"`
	Errors   []Problem `json:"errors,omitempty"`
}

// Problem says why something is not as the config wants it.
type Problem struct {
	// Item is "app/NAME", "volume/NAME", "volumes", "os", "backup", or "config" for all of it.
	Item   string `json:"item"`
	Reason string `json:"reason"`
}

// OS is the state of the base OS.
type OS struct {
	Version string  `json:"version"`
	Slots   [2]Slot `json:"slots"`
	// Update is nil unless the controller has named a version.
	Update *Update `json:"update,omitempty"`
}

// Slot is one of the two places that hold an OS.
type Slot struct {
	State   SlotState `json:"state"`
	Version string    `json:"version,omitempty"`
}

// SlotState says what the next boot does with a slot.
type SlotState string

// The states of a slot. Exactly one slot is active at any time.
const (
	SlotUnused     SlotState = "unused"
	SlotUpdating   SlotState = "updating"   // written, and to be tried once
	SlotInProgress SlotState = "inprogress" // on trial, and not to be booted again
	SlotActive     SlotState = "active"
)

// Update is the progress towards the version that the config names.
type Update struct {
	Version string      `json:"version"`
	State   UpdateState `json:"state"`
	Reason  Reason      `json:"reason,omitempty"`
}

// UpdateState is a stage of an update.
type UpdateState string

// The stages of an update.
const (
	UpdateWaiting   UpdateState = "waiting"
	UpdateRebooting UpdateState = "rebooting"
	UpdateTrial     UpdateState = "trial"
	UpdateCommitted UpdateState = "committed"
	UpdateFailed    UpdateState = "failed"
)

// Reason says why an update failed.
type Reason string

// The first two reasons pass with their cause. The others stand until another version is named.
const (
	VolumesExist     Reason = "volumes-exist"
	WriteFailed      Reason = "write-failed"
	TrialInterrupted Reason = "trial-interrupted"
	ContactLost      Reason = "contact-lost"
)

// Digest identifies the body of a message.
func Digest(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

// Encode returns the body of a message. Equal messages have equal bodies.
func Encode[M Poll | Report | Config](message M) []byte {
	body, _ := json.Marshal(message) // These types hold only strings and numbers, which always encode.
	return body
}
