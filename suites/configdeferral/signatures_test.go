package configdeferral

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/harness"
)

func signatures(check func(*timeline, *harness.Judgement), s *story) (all []string) {
	for _, v := range onTimeline(check)(&s.History).Violations {
		all = append(all, v.Signature)
	}
	return all
}

func TestUndoneWorkIsNamedByWhatStoodInItsWay(t *testing.T) {
	for want, said := range map[string]report{
		"ignored":          {Errors: []problem{{Item: "app/db"}}},
		"keeps failing":    {Errors: []problem{{Item: "config"}, {Item: "app/web"}}},
		"after an error":   {Errors: []problem{{Item: "config"}}},
		"behind an update": {OS: osStatus{Update: update{Version: newOS, State: "waiting"}}},
	} {
		s := newStory().want(newOS, "db", "web").polls(4).says(said, "db").sees("db").audit()
		assert.Equal(t, []string{want}, signatures(configConverges, s))
	}
}

func TestAnOfflineLossIsNamedByWhetherTheBackupHadTheVolume(t *testing.T) {
	booted := func() *story {
		s := newStory().says(report{Backup: 1}, "db").want("", "db", "web").polls(2).sees("db", "web")
		return s.cutOff().boot("watchdog")
	}
	assert.Equal(t, []string{"volume newer than the backup lost in an offline boot"},
		signatures(noUnorderedDestruction, booted().sees("db")))
	assert.Equal(t, []string{"volume lost in an offline boot"}, signatures(noUnorderedDestruction, booted().sees("web")))
}

func TestAnEarlyViolationHidesOnlyItsOwnKind(t *testing.T) {
	s := newStory().want("", "db", "web").polls(4).sees("db").settle().polls(4).sees("db").settle()
	s.says(report{Errors: []problem{{Item: "config"}}}, "db").sees("db").audit()
	assert.Equal(t, []string{"ignored", "after an error"}, signatures(configConverges, s))
}
