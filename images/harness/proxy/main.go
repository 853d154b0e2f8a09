// Proxy carries the links of one world. It takes its control port and token
// from the environment, and everything else from its control API.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/aftershock/aftershock/images/harness/proxy/internal/control"
	"github.com/aftershock/aftershock/internal/linkapi"
)

func main() {
	// Its work is handing small messages from goroutine to goroutine, which costs most across threads.
	runtime.GOMAXPROCS(1)
	if err := run(); err != nil {
		slog.Error("proxy failed", "error", err)
		os.Exit(1)
	}
}

func run() error {
	token, port := os.Getenv(linkapi.EnvToken), os.Getenv(linkapi.EnvPort)
	if token == "" || port == "" {
		return fmt.Errorf("set both %s and %s", linkapi.EnvToken, linkapi.EnvPort)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	listener, err := net.Listen("tcp", net.JoinHostPort("", port))
	if err != nil {
		return fmt.Errorf("%s: %w", linkapi.EnvPort, err)
	}
	slog.Info("proxy is listening", "address", listener.Addr())
	return control.Serve(ctx, listener, token)
}
