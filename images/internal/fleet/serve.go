package fleet

import (
	"context"
	"net/http"
	"os"
	"os/signal"
	"syscall"
)

// Serve runs the servers until one fails or the process is told to end.
func Serve(servers ...*http.Server) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	failed := make(chan error, len(servers))
	for _, server := range servers {
		go func() { failed <- server.ListenAndServe() }()
	}
	select {
	case <-ctx.Done():
		return nil // Every acknowledged edit is already on disk.
	case err := <-failed:
		return err
	}
}
