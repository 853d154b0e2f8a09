package link

import (
	"math/rand/v2"
	"time"

	"github.com/Shopify/toxiproxy/v2/stream"
	"github.com/Shopify/toxiproxy/v2/toxics"
)

// gate holds bytes, and the close that follows them, while its direction is stalled.
type gate struct{ member }

func (*gate) GetBufferSize() int { return 32 }

func (*gate) Pipe(stub *toxics.ToxicStub) {
	f := stub.State.(*flow)
	for chunk := range stub.Input {
		f.awaitGate()
		stub.Output <- chunk
	}
	f.awaitGate()
	stub.Close()
}

// delay holds each chunk until the latency has passed since it was read. Order is kept.
type delay struct{ member }

func (*delay) GetBufferSize() int { return 256 }

func (*delay) Pipe(stub *toxics.ToxicStub) {
	f := stub.State.(*flow)
	jitter := jitter{stream: f.conn.ordinal<<1 | uint64(f.direction)}
	wait := func(read time.Time) time.Time {
		for s := f.conditions(); s.Slow(); s = f.conditions() {
			f.delayed.Store(true)
			if due := read.Add(jitter.delay(s)); f.sleepUntil(due, s) {
				return due
			}
		}
		return read
	}
	for chunk := range stub.Input {
		chunk.Timestamp = wait(chunk.Timestamp)
		stub.Output <- chunk
	}
	wait(time.Now())
	stub.Close()
}

// jitter draws the delays of one flow. The same seed and stream give the same series.
type jitter struct {
	stream uint64
	seed   uint64
	random *rand.Rand
}

func (j *jitter) delay(s *state) time.Duration {
	if j.random == nil || j.seed != s.Seed {
		j.seed, j.random = s.Seed, rand.New(rand.NewPCG(s.Seed, j.stream))
	}
	return max(0, s.Latency+time.Duration((2*j.random.Float64()-1)*float64(s.Jitter)))
}

// slicesPerSecond sets how finely a limited lane is shared among its flows.
const slicesPerSecond = 50

// throttle lets bytes out in slices, each once the lane has had the time to carry it.
type throttle struct{ member }

func (*throttle) Pipe(stub *toxics.ToxicStub) {
	f := stub.State.(*flow)
	for chunk := range stub.Input {
		for rest := chunk.Data; len(rest) > 0; {
			size := len(rest)
			if s := f.conditions(); s.BytesPerSecond > 0 {
				f.throttled.Store(true)
				size = int(min(int64(size), max(1, s.BytesPerSecond/slicesPerSecond)))
				if !f.sleepUntil(f.lane.reserve(s, size, chunk.Timestamp), s) {
					continue
				}
			}
			stub.Output <- &stream.StreamChunk{Data: rest[:size], Timestamp: chunk.Timestamp}
			rest = rest[size:]
		}
	}
	stub.Close()
}

// conditions returns the link's, or none once the connection has ended, so that its chain drains.
func (f *flow) conditions() *state {
	if f.conn.ctx.Err() != nil {
		return &state{}
	}
	return f.conn.link.state.Load()
}

func (f *flow) awaitGate() {
	for s := f.conditions(); s.stalls(f.direction); s = f.conditions() {
		select {
		case f.parked <- struct{}{}:
		default:
		}
		select {
		case <-s.replaced:
		case <-f.conn.ctx.Done():
		}
	}
}

// sleepUntil returns false, early, if the conditions s stop applying.
func (f *flow) sleepUntil(due time.Time, s *state) bool {
	select {
	case <-time.After(time.Until(due)):
		return true
	case <-s.replaced:
	case <-f.conn.ctx.Done():
	}
	return false
}
