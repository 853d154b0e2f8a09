package configdeferral

import (
	"cmp"
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/aftershock/aftershock/harness"
)

const (
	lookInterval = 100 * time.Millisecond
	// A sight is recorded after so many polls or so much time, though nothing changed.
	pollsPerSight = 5
	timePerSight  = 500 * time.Millisecond
)

// observer copies the controller's journal and sights of the device into the history.
type observer struct {
	world      harness.World
	controller controller
	device     device
	layout     layout
	ignores    ignored

	mu      sync.Mutex
	epoch   string
	seq     int64
	numbers numbering
	desired config
	report  report
	// volumes holds the name of each entry that a config has called for.
	volumes map[string]string
	// backup is the generation that was last found in the device's backup file. It overrules a report's.
	backup int64
	// last is the last sight recorded, at poll number sightAt. Stale is set if a look has failed since.
	last    sight
	sightAt int
	stale   bool
	// lookedAt is when the last look ended.
	lookedAt time.Time

	// Polls are numbered as they reach the controller. One counts as answered only when the device
	// acknowledges the reply, so the burst that a healed stall lets through is no sign of progress.
	polls     int
	receipts  map[string]numberedPoll
	answered  []numberedPoll
	changedAt int
	// changed is when a sight was recorded after the last change of anything, and news is set until then.
	changed time.Duration
	news    bool
	// heard is when a poll was last answered.
	heard time.Duration
}

func newObserver(w harness.World, c controller) *observer {
	return &observer{world: w, controller: c, receipts: map[string]numberedPoll{}, volumes: map[string]string{}}
}

// ignored is what no wait depends on, since the target does not check the invariant that judges it.
type ignored struct{ updates, status bool }

type numberedPoll struct {
	number   int
	modified bool
}

// view is what one look found.
type view struct {
	// whole is set if both the device and the journal could be read.
	whole   bool
	ignores ignored
	// at is when the look began. Changed and heard are the observer's.
	at, changed, heard time.Duration

	sight   sight
	desired config
	report  report
	// asBackup is what a report shows once the desired config is the backup.
	asBackup int64
	// polls is how many have reached the controller: a mark for later looks.
	polls int
	// answered counts the polls from the mark on that the device had acted on before the sight,
	// unchanged those of them that came after the last change of anything, and modified those
	// whose reply carried the config.
	answered, unchanged, modified int
}

// stood returns for how long nothing has changed, within a wait.
func (v view) stood(began time.Duration) time.Duration { return v.at - max(began, v.changed) }

func (v *view) count(answered []numberedPoll, mark, changedAt int) {
	for _, p := range answered {
		if p.number < mark {
			continue
		}
		v.answered++
		if p.number >= changedAt {
			v.unchanged++
		}
		if p.modified {
			v.modified++
		}
	}
}

func (o *observer) watch(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(o.untilNextLook()):
			if o.untilNextLook() <= 0 {
				_, _ = o.look(ctx, 0, nil) // A node that is down is no failure; the audit must get through.
			}
		}
	}
}

// untilNextLook lets the looks of a wait stand in for the observer's own.
func (o *observer) untilNextLook() time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	return time.Until(o.lookedAt.Add(lookInterval))
}

// promising reads the journal, and reports whether a look could now end a wait: the device has
// reported something new, or it would be done if it were still as last seen.
func (o *observer) promising(ctx context.Context, mark int, done func(view) bool) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	before := o.report
	if o.readJournal(ctx) != nil || o.stale {
		return false
	}
	same := o.last
	same.Began = o.world.Now()
	return !reflect.DeepEqual(before, o.report) || done(o.view(same, o.answered, mark))
}

func (o *observer) view(s sight, answered []numberedPoll, mark int) view {
	v := view{
		whole: !s.Blind, ignores: o.ignores, at: s.Began, changed: o.changed, heard: o.heard,
		sight: s, desired: o.desired, report: o.report, polls: o.polls,
		asBackup: o.numbers.backup(o.numbers.last.Generation),
	}
	v.count(answered, mark, o.changedAt)
	return v
}

// look inspects the device and then reads the journal. It records the sight if that is news, or
// if keep wants it.
func (o *observer) look(ctx context.Context, mark int, keep func(view) bool) (view, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	answered := o.answered
	s, backup, err := o.device.inspect(ctx, o.layout.entries(o.last.volumeNames()))
	s.Blind = o.readJournal(ctx) != nil
	o.lookedAt = time.Now()
	if err != nil {
		o.stale = true
		return view{at: o.world.Now(), heard: o.heard, sight: sight{Blind: s.Blind}}, err
	}
	// The journal has by now told of every config that the device can have.
	s.Volumes = byName(s.Volumes, o.volumes)
	o.noteBackup(backup)
	changed := o.stale || o.news || !s.same(o.last)
	if changed {
		o.changedAt, o.changed = o.polls, o.world.Now()
	}
	v := o.view(s, answered, mark)
	due := o.polls-o.sightAt >= pollsPerSight || s.Began-o.last.Began >= timePerSight
	if changed || due || keep != nil && keep(v) {
		recorded := o.world.Record(deviceRole, s)
		o.last, o.sightAt, o.stale, o.news = s, o.polls, false, false
		if changed {
			o.changed = recorded.At
		}
	}
	return v, nil
}

// mark returns the number that the next poll will have.
func (o *observer) mark(ctx context.Context) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	_ = o.readJournal(ctx) // A controller that cannot be read is answering no polls either.
	return o.polls
}

func (o *observer) readJournal(ctx context.Context) error {
	page, err := o.controller.journal(ctx, o.epoch, o.seq)
	if err != nil {
		return err
	}
	lost := o.epoch != "" && page.Epoch != o.epoch
	if lost && len(page.Records) > 0 && page.Records[0].Config != nil && restored(o.world.History()) {
		o.numbers.rewind(*page.Records[0].Config)
	}
	if page.Epoch != o.epoch {
		o.epoch, o.seq = page.Epoch, 0
	}
	for _, r := range page.Records {
		lost = lost || r.Seq != o.seq+1
		o.seq = r.Seq
		switch {
		case r.Config != nil:
			o.noteConfig(*r.Config)
		case r.Poll != nil:
			o.notePoll(o.numbers.poll(*r.Poll))
		case r.Report != nil:
			said := *r.Report
			said.Backup = cmp.Or(o.backup, o.numbers.backup(said.Backup))
			o.noteReport(said)
		}
	}
	if lost {
		o.world.Record(controllerRole, gap{Generation: o.desired.Generation})
	}
	return nil
}

// sawConfig records a config that came by another way than the journal, which a crash can lose.
func (o *observer) sawConfig(ctx context.Context, c config) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_ = o.readJournal(ctx) // It tells of a restore, which must be known before the configs that follow it.
	o.noteConfig(c)
}

func (o *observer) noteConfig(c config) {
	if c, news := o.numbers.config(c); news {
		o.world.Record(controllerRole, c)
		o.desired, o.changedAt, o.news = c, o.polls, true
		for _, name := range c.Volumes {
			o.volumes[o.layout.entry(name)] = name
		}
	}
}

// noteBackup adds to the device's report which config its backup file holds.
func (o *observer) noteBackup(file []byte) {
	if generation := o.numbers.heldIn(file); generation != 0 {
		said := o.report
		said.Backup, o.backup = generation, generation
		o.noteReport(said)
	}
}

func (o *observer) notePoll(p poll) {
	recorded := o.world.Record(link, p)
	if acknowledged, ok := o.receipts[p.Ack]; ok {
		delete(o.receipts, p.Ack)
		o.answered, o.heard = append(o.answered, acknowledged), recorded.At
	}
	if p.Receipt != "" {
		o.receipts[p.Receipt] = numberedPoll{o.polls, p.Modified}
	}
	o.polls++
}

func (o *observer) noteReport(r report) {
	if !reflect.DeepEqual(r, o.report) {
		o.world.Record(controllerRole, r)
		o.report, o.changedAt, o.news = r, o.polls, true
	}
}
