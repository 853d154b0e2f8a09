// Devicecontroller holds the desired config of each device, serves it to the device's polls, and
// keeps a journal of every edit, poll and report for its operators.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// settings are the same for every device.
type settings struct {
	journalSize int
	bootReason  string
	// lateHeartbeatUndoesReconnect is the one defect.
	lateHeartbeatUndoesReconnect bool
}

func main() {
	var s settings
	deviceAddr := flag.String("listen", ":8080", "address for devices")
	operatorAddr := flag.String("operator-listen", ":8081", "address for operators")
	dir := flag.String("data-dir", "/data", "existing directory that keeps the desired configs")
	readTimeout := flag.Duration("read-timeout", time.Minute, "time that a client has to send its request")
	flag.IntVar(&s.journalSize, "journal-size", 10000, "records kept for each device")
	flag.StringVar(&s.bootReason, "boot-reason", "", `why the machine booted: "restore" after its data was restored`)
	flag.Func("defects", "comma-separated bugs to switch on", s.setDefects)
	flag.Parse()
	if s.journalSize < 1 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "devicecontroller takes no arguments, and a --journal-size of 1 or more")
		os.Exit(2)
	}
	if err := serve(*deviceAddr, *operatorAddr, *dir, s, *readTimeout); err != nil {
		slog.Error("stopped", "err", err)
		os.Exit(1)
	}
}

// setDefects passes over those of the agent, which is given the same list.
func (s *settings) setDefects(list string) error {
	s.lateHeartbeatUndoesReconnect = slices.Contains(strings.Split(list, ","), "late-heartbeat-undoes-reconnect")
	return nil
}

func serve(deviceAddr, operatorAddr, dir string, s settings, readTimeout time.Duration) error {
	f, err := openFleet(dir, s)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	failed := make(chan error, 2)
	for _, server := range []*http.Server{
		{Addr: deviceAddr, Handler: f.deviceAPI(), ReadTimeout: readTimeout},
		{Addr: operatorAddr, Handler: f.operatorAPI(), ReadTimeout: readTimeout},
	} {
		go func() { failed <- server.ListenAndServe() }()
	}
	select {
	case <-ctx.Done():
		return nil // Every acknowledged edit is already on disk.
	case err := <-failed:
		return err
	}
}
