package main

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// A wallClockLock is the defect lease-read-by-wall-clock. Until this process has held the lease,
// it believes the time that is written there, where client-go counts from its own first look.
type wallClockLock struct {
	resourcelock.Interface
	held bool
}

func (l *wallClockLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err != nil || l.held {
		return record, raw, err
	}
	if until := record.RenewTime.Add(time.Duration(record.LeaseDurationSeconds) * time.Second); time.Now().Before(until) {
		return nil, nil, fmt.Errorf("the lease is held until %s", until.Format(time.RFC3339))
	}
	return record, raw, nil
}

func (l *wallClockLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.wrote(l.Interface.Create(ctx, record))
}

func (l *wallClockLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.wrote(l.Interface.Update(ctx, record))
}

func (l *wallClockLock) wrote(err error) error {
	l.held = l.held || err == nil
	return err
}
