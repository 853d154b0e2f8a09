package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/moby/moby/client"
)

// call runs one request under the deadline, and says what was being done if it fails.
func (e *Engine) call(ctx context.Context, doing string, request func(context.Context) error) error {
	if err := e.recovered(ctx); err != nil {
		return fmt.Errorf("%s: %w", doing, err)
	}
	bounded, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	err := request(bounded)
	switch {
	case err == nil:
		return nil
	case bounded.Err() != nil && ctx.Err() == nil:
		e.silent.Store(true)
		return fmt.Errorf("%s: the Docker engine did not answer within %s: %w", doing, e.timeout, context.DeadlineExceeded)
	default:
		return fmt.Errorf("%s: %w", doing, err)
	}
}

// recovered keeps each call that follows a timeout from waiting out one more on an engine that is still silent.
func (e *Engine) recovered(ctx context.Context) error {
	if !e.silent.Load() {
		return nil
	}
	ping, cancel := context.WithTimeout(ctx, e.timeout/20)
	defer cancel()
	if _, err := e.Client.Ping(ping, client.PingOptions{}); err != nil {
		return fmt.Errorf("the Docker engine still does not answer: %w", err)
	}
	e.silent.Store(false)
	return nil
}

// create is call for a request that makes something. The request outlives ctx, because the engine
// would finish an abandoned one after the sweep that should have removed its result.
func (e *Engine) create(ctx context.Context, doing string, request func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("%s: %w", doing, err)
	}
	done, err := e.Creating()
	if err != nil {
		return fmt.Errorf("%s: %w", doing, err)
	}
	result := make(chan error, 1)
	go func() {
		defer done()
		err := e.call(context.WithoutCancel(ctx), doing, request)
		if errors.Is(err, context.DeadlineExceeded) {
			e.unsure.Store(true)
		}
		result <- err
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return fmt.Errorf("%s: %w", doing, ctx.Err())
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
