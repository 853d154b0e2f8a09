package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/aftershock/aftershock/harness/internal/engine"
	"github.com/aftershock/aftershock/harness/suite"
)

const (
	// patience is how long a step waits unless it is told otherwise.
	patience = 30 * time.Second
	// A wait looks every pollInterval at first. As it grows long it looks less often,
	// down to every slowestPoll, for looking is most of what it costs the machine.
	pollInterval, slowestPoll = 25 * time.Millisecond, 100 * time.Millisecond
)

// A waitLimit is the longest that any wait may take. Zero is no limit.
type waitLimit struct{ atomic.Int64 }

func (l *waitLimit) bound(within time.Duration) time.Duration {
	return min(within, cmp.Or(time.Duration(l.Load()), within))
}

func await(ctx context.Context, want string, within, interval time.Duration, look func(context.Context) (string, bool)) error {
	bounded, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	var last string
	for began := time.Now(); ; {
		seen, ok := look(bounded)
		if ok {
			return nil
		}
		// A look that the deadline cut off saw only the deadline.
		if last == "" || bounded.Err() == nil {
			last = seen
		}
		if sleep(bounded, min(max(interval, time.Since(began)/5), slowestPoll)) == nil {
			continue
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return fmt.Errorf("%w %s for %s; last seen: %s", suite.ErrUnmet, within, want, last)
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// bootPoll is short because a container's first process listens within milliseconds.
const bootPoll = 5 * time.Millisecond

// awaitContainer waits until a container's first process answers, or shows its last words.
func awaitContainer(ctx context.Context, c *engine.Container, what string, ping func(context.Context) error) error {
	err := await(ctx, what+" to answer", patience, bootPoll, func(ctx context.Context) (string, bool) {
		err := ping(ctx)
		return fmt.Sprint(err), err == nil
	})
	if !errors.Is(err, suite.ErrUnmet) {
		return err
	}
	// This is the harness's failure, so it must not pass for a step's wait.
	log, logErr := c.Logs(ctx, tailLines)
	return errors.Join(errors.New(err.Error()+"\n"+log), logErr)
}
