// Devicecontroller holds the desired config of each device, serves it to the device's polls, and
// keeps a journal of every edit, poll and report for its operators.
package main

import (
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/aftershock/aftershock/images/internal/fleet"
)

func main() {
	var s fleet.Settings
	deviceAddr := flag.String("listen", ":8080", "address for devices")
	operatorAddr := flag.String("operator-listen", ":8081", "address for operators")
	dir := flag.String("data-dir", "/data", "existing directory that keeps the desired configs")
	readTimeout := flag.Duration("read-timeout", time.Minute, "time that a client has to send its request")
	flag.IntVar(&s.JournalSize, "journal-size", 10000, "records kept for each device")
	flag.StringVar(&s.BootReason, "boot-reason", "", `why the machine booted: "restore" after its data was restored`)
	defects := flag.String("defects", "", "comma-separated bugs to switch on; the agent's are passed over")
	flag.Parse()
	s.LateHeartbeatUndoesReconnect = slices.Contains(strings.Split(*defects, ","), "late-heartbeat-undoes-reconnect")
	if s.JournalSize < 1 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "devicecontroller takes no arguments, and a --journal-size of 1 or more")
		os.Exit(2)
	}
	f, err := fleet.Open(*dir, s)
	if err == nil {
		err = fleet.Serve(
			&http.Server{Addr: *deviceAddr, Handler: f.DeviceAPI(), ReadTimeout: *readTimeout},
			&http.Server{Addr: *operatorAddr, Handler: f.OperatorAPI(), ReadTimeout: *readTimeout})
	}
	if err != nil {
		slog.Error("stopped", "err", err)
		os.Exit(1)
	}
}
