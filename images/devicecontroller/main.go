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
	"syscall"
	"time"
)

func main() {
	deviceAddr := flag.String("listen", ":8080", "address for devices")
	operatorAddr := flag.String("operator-listen", ":8081", "address for operators")
	dir := flag.String("data-dir", "/data", "existing directory that keeps the desired configs")
	readTimeout := flag.Duration("read-timeout", time.Minute, "time that a client has to send its request")
	journalSize := flag.Int("journal-size", 10000, "records kept for each device")
	flag.Parse()
	if *journalSize < 1 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "devicecontroller takes no arguments, and a --journal-size of 1 or more")
		os.Exit(2)
	}
	if err := serve(*deviceAddr, *operatorAddr, *dir, *journalSize, *readTimeout); err != nil {
		slog.Error("stopped", "err", err)
		os.Exit(1)
	}
}

func serve(deviceAddr, operatorAddr, dir string, journalSize int, readTimeout time.Duration) error {
	f, err := openFleet(dir, journalSize)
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
