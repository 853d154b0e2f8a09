// Evecontroller is the device controller for one device that runs LF Edge EVE. It speaks the part of EVE's device
// API, version 2, that carries configs and reports. The field numbers are those of github.com/lf-edge/eve-api.
//
// It is for tests alone: it has no TLS and no onboarding, and believes whoever calls.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aftershock/aftershock/images/internal/fleet"
)

func main() {
	if err := run(); err != nil {
		slog.Error("stopped", "err", err)
		os.Exit(1)
	}
}

func run() error {
	var a adapter
	deviceAddr := flag.String("listen", ":8080", "address for the device")
	operatorAddr := flag.String("operator-listen", ":8081", "address for operators")
	dir := flag.String("data-dir", "/data", "existing directory that keeps the desired config")
	keyPair := flag.String("key-pair", "", "PEM file with the certificate and the P-256 key that sign the replies")
	flag.StringVar(&a.name, "device", "device", "the device's name in the operators' API")
	flag.Func("config-item", "KEY=VALUE of one of EVE's configuration properties; may be repeated", a.addItem)
	flag.Parse()
	if *keyPair == "" || flag.NArg() > 0 {
		return errors.New("evecontroller takes no arguments, and needs --key-pair")
	}
	pem, err := os.ReadFile(*keyPair)
	if err == nil {
		a.signer, err = newSigner(pem)
	}
	if err != nil {
		return fmt.Errorf("--key-pair %s: %w", *keyPair, err)
	}
	if a.fleet, err = fleet.Open(*dir, fleet.Settings{JournalSize: 10000}); err != nil {
		return err
	}
	return fleet.Serve(
		&http.Server{Addr: *deviceAddr, Handler: a.handler(), ReadTimeout: time.Minute},
		&http.Server{Addr: *operatorAddr, Handler: a.fleet.OperatorAPI(), ReadTimeout: time.Minute})
}

func (a *adapter) addItem(text string) error {
	key, value, ok := strings.Cut(text, "=")
	if !ok {
		return errors.New("write KEY=VALUE")
	}
	a.items = append(a.items, item{key, value})
	return nil
}
