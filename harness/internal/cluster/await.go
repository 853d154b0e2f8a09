package cluster

import (
	"context"
	"fmt"
	"time"
)

// attemptTimeout keeps one request on a dead connection from using up a whole wait.
const attemptTimeout = 10 * time.Second

// Await calls check until it returns nil. If ctx ends first, the error says what was wanted and what was last seen.
func Await(ctx context.Context, wanted string, check func(context.Context) error) error {
	var last error
	for delay := 5 * time.Millisecond; ; delay = min(2*delay, 50*time.Millisecond) {
		err := attempt(ctx, check)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w; last seen: %w", wanted, context.Cause(ctx), last)
		}
	}
}

func attempt(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	return check(ctx)
}
