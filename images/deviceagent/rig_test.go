package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/images/internal/deviceapi"
)

const (
	factoryOS = "15.0.0-kvm-amd64"
	nextOS    = "16.0.0-kvm-amd64"
	otherOS   = "16.0.0-k-amd64"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == appCommand {
		runApp()
		return
	}
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

// rig is a device with real files and processes, a controller, and a clock that moves a minute a pass.
type rig struct {
	t     *testing.T
	args  []string
	dir   string
	agent *agent
	now   time.Time
	boots int

	mu      sync.Mutex
	offline bool
	// deaf refuses the reports alone.
	deaf    bool
	config  deviceapi.Config
	report  deviceapi.Report
	digest  string
	reports int
	// configs counts the polls that were answered with the config.
	configs int
}

func newRig(t *testing.T, args ...string) *rig {
	r := &rig{t: t, dir: t.TempDir(), now: time.Now()}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.args = append(args, "--controller="+server.URL, "--data-dir="+r.dir, "--os-release="+r.path("os-release"),
		"--backup-after=3m", "--trial-period=3m", "--contact-limit=3m")
	r.want("")
	r.reboot("")
	t.Cleanup(func() { r.agent.apps.stopAll() })
	return r
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	body, _ := io.ReadAll(request.Body)
	switch {
	case r.offline, r.deaf && path.Base(request.URL.Path) == "report":
		w.WriteHeader(http.StatusServiceUnavailable)
	case path.Base(request.URL.Path) == "report":
		r.report, r.digest = deviceapi.Report{}, deviceapi.Digest(body)
		r.reports++
		_ = json.Unmarshal(body, &r.report)
	default:
		var poll deviceapi.Poll
		_ = json.Unmarshal(body, &poll)
		reply := deviceapi.Reply{ReportDigest: r.digest}
		if poll.Hash != r.config.Hash {
			reply.Config = &r.config
			r.configs++
		}
		_ = json.NewEncoder(w).Encode(reply)
	}
}

// want sets the desired config. Each app has one volume, of its own name.
func (r *rig) want(baseOS string, apps ...string) {
	generation := r.config.Generation + 1
	r.config = deviceapi.Config{Generation: generation, Hash: fmt.Sprint(generation), Spec: deviceapi.Spec{BaseOS: baseOS, Volumes: apps}}
	for _, name := range apps {
		r.config.Apps = append(r.config.Apps, deviceapi.App{Name: name, Version: "1", Volumes: []string{name}})
	}
}

func (r *rig) reboot(reason string) {
	r.boots++
	r.restart(reason)
}

func (r *rig) restart(reason string) {
	if r.agent != nil {
		r.agent.apps.stopAll()
	}
	s, err := parseSettings(append([]string{fmt.Sprint("--boot-id=", r.boots), "--boot-reason=" + reason}, r.args...), io.Discard)
	require.NoError(r.t, err)
	r.agent, err = newAgent(s, func() time.Time { return r.now })
	require.NoError(r.t, err)
}

func (r *rig) passes(n int) {
	for range n {
		r.now = r.now.Add(time.Minute)
		if errors.Is(r.agent.pass(r.t.Context()), errReboot) {
			r.reboot("requested")
		}
	}
}

func (r *rig) settle() { r.passes(12) }

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

// block makes every save of a state file fail, until the returned function is called.
func (r *rig) block(name string) (unblock func()) {
	require.NoError(r.t, os.MkdirAll(r.path(name+".tmp"), 0o700))
	return func() { require.NoError(r.t, os.Remove(r.path(name+".tmp"))) }
}

func (r *rig) apps() (names []string) {
	for _, app := range r.agent.apps.running() {
		names = append(names, app.Name)
	}
	return names
}

// data returns a volume's content, or "" if it is gone.
func (r *rig) data(volume string) string {
	content, _ := os.ReadFile(r.path("volumes/" + volume + "/data"))
	return string(content)
}

func (r *rig) booted() string {
	content, err := os.ReadFile(r.path("os-release"))
	require.NoError(r.t, err)
	return strings.TrimSpace(strings.TrimPrefix(string(content), "VERSION_ID="))
}

// withAndWithout runs a test on the correct agent and on one with the defect.
func withAndWithout(t *testing.T, defect string, test func(t *testing.T, r *rig, correct bool)) {
	t.Run("correct", func(t *testing.T) { test(t, newRig(t), true) })
	t.Run(defect, func(t *testing.T) { test(t, newRig(t, "--defects="+defect), false) })
}
