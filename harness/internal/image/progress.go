package image

import (
	"fmt"
	"time"
)

const heartbeat = 30 * time.Second

func (s *Store) say(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = fmt.Fprintf(s.progress, format+"\n", args...)
}

// announce prints what is starting, and again with its age until done is called, so that a long build does not look hung.
func (s *Store) announce(activity string) (done func()) {
	s.say("%s", activity)
	start, stop := time.Now(), make(chan struct{})
	go func() {
		ticker := time.NewTicker(heartbeat)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				s.say("  still %s (%s)", activity, time.Since(start).Round(time.Second))
			case <-stop:
				return
			}
		}
	}()
	return func() { stop <- struct{}{} }
}
