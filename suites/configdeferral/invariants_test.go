package configdeferral

import (
	"testing"
	"time"

	"github.com/aftershock/aftershock/harness/history"
)

func TestDeletionsApplied(t *testing.T) {
	deleted := func() *story { return newStory().want("").polls(4) }
	judge(t, deletionsApplied, stories{
		"gone": deleted().sees().audit(),
	}, stories{
		"app stays":    deleted().sees("db").audit(),
		"volume stays": deleted().seesApart(nil, "db").audit(),
	}, stories{
		"no audit":        deleted().sees("db"),
		"nothing deleted": newStory().audit(),
	})
}

func TestConfigConverges(t *testing.T) {
	added := func() *story { return newStory().want("", "db", "web").polls(4) }
	judge(t, configConverges, stories{
		"all run": added().sees("db", "web").audit(),
	}, stories{
		"only reported":  added().says(report{}, "db", "web").sees("db").audit(),
		"volume missing": added().seesApart([]string{"db", "web"}, "db").audit(),
		"runs twice":     added().sees("db", "web", "web").audit(),
		"old version":    newStory().add(config{Generation: 2, Apps: []app{{Name: "db", Version: "2"}}}).sees("db").audit(),
	}, stories{
		"no audit": added().sees("db"),
	})
}

func TestASettleIsJudgedAsTheAuditIs(t *testing.T) {
	missed := func() *story { return newStory().want("", "db", "web").polls(4).sees("db") }
	mended := func(s *story) *story { return s.want("", "db", "web", "log").polls(4).sees("db", "web", "log").audit() }
	judge(t, configConverges, stories{
		"hidden by a later edit": mended(missed()),
		"a fault fired in it":    mended(missed().fault("crash").add(settled{})),
		"right, with no audit":   newStory().settle(),
	}, stories{
		"seen before the later edit": mended(missed().settle()),
		"after a fault":              mended(missed().fault("crash").settle()),
	}, nil)
}

func TestUpdateCompletes(t *testing.T) {
	ordered := func(os string, apps ...string) *story { return newStory().want(os, apps...).polls(2) }
	judge(t, updateCompletes, stories{
		"committed":           ordered(newOS).runs(newOS).sees().saysUpdate("committed", "").audit(),
		"volumes are desired": ordered(otherOS, "db").saysUpdate("failed", "volumes-exist").audit(),
		"rebooted on trial":   ordered(newOS).movesTo(newOS).rebootsInto(oldOS).saysUpdate("failed", "trial-interrupted").audit(),
	}, stories{
		"ignored":               ordered(newOS).audit(),
		"only said committed":   ordered(newOS).saysUpdate("committed", "").audit(),
		"on trial for ever":     ordered(newOS).runs(newOS).sees().saysUpdate("trial", "").audit(),
		"volumes are deleted":   ordered(otherOS).saysUpdate("failed", "volumes-exist").audit(),
		"flavour is the same":   ordered(newOS, "db").saysUpdate("failed", "volumes-exist").audit(),
		"disk has healed":       ordered(newOS).fault("fill-disk").saysUpdate("failed", "write-failed").audit(),
		"reboot came before it": newStory().fault("reboot").want(newOS).saysUpdate("failed", "trial-interrupted").audit(),
		"contact was not lost":  ordered(newOS).saysUpdate("failed", "contact-lost").audit(),
	}, stories{
		"no audit":     ordered(newOS),
		"none ordered": newStory().audit(),
	})
}

func TestOnlyTheTrialExcusesLostContact(t *testing.T) {
	tries := func(s *story) *story { return s.polls(1).exit().boot("requested").runs(newOS).polls(2).sees() }
	onTrial := func() *story { return tries(newStory().want(newOS)) }
	fallenBack := func(s *story) *story { return s.boot("requested").runs(oldOS).polls(2).sees() }
	blames := func(s *story) *story { return s.saysUpdate("failed", "contact-lost").audit() }
	fallsBack := func(s *story) *story { return blames(fallenBack(s.exit())) }
	everySecond := func(s *story, polls func(*story, int) *story) *story {
		for range 4 {
			polls(s.wait(time.Second), 1)
		}
		return s
	}
	judge(t, updateCompletes, stories{
		"cut off on trial":     fallsBack(onTrial().cutOff()),
		"cut off before it":    fallsBack(tries(newStory().want(newOS).cutOff())),
		"trial never seen":     fallsBack(newStory().want(newOS).polls(1).exit().boot("requested").cutOff()),
		"paused":               fallsBack(onTrial().fault("pause")),
		"no poll arrives":      fallsBack(onTrial().wait(3 * time.Second)),
		"replies are too slow": fallsBack(everySecond(onTrial(), (*story).lostPolls)),
		"agent restarted":      fallsBack(onTrial().exit().add(history.Start{BootID: "2"}).wait(3 * time.Second)),
	}, stories{
		"in contact":             fallsBack(onTrial()),
		"slow but answered":      fallsBack(everySecond(onTrial(), (*story).polls).polls(1)),
		"ordered while cut off":  fallsBack(tries(newStory().cutOff().want(newOS).heal())),
		"rebooted while cut off": fallsBack(tries(newStory().cutOff().want(newOS).boot("watchdog").sees("db").heal())),
		"silent before it":       fallsBack(tries(newStory().want(newOS).wait(3 * time.Second))),
		"fault of another kind":  fallsBack(onTrial().fault("age-files")),
		"reboot is slow":         blames(fallenBack(onTrial().exit().wait(3 * time.Second))),
		"cut off afterwards":     blames(fallenBack(onTrial().exit()).cutOff()),
		"never tried":            blames(newStory().want(newOS).cutOff()),
	}, stories{
		"no audit": fallenBack(onTrial().exit()).saysUpdate("failed", "contact-lost"),
	})
}

func TestDeferralIsReported(t *testing.T) {
	deleted := func() *story { return newStory().want("").sees("db") }
	both := []problem{{Item: "app/db"}, {Item: "volume/db"}}
	judge(t, deferralIsReported, stories{
		"nothing held back":     newStory().want("", "db").polls(9).sees("db").audit(),
		"reported as deferred":  deleted().says(report{Deferred: both}, "db").polls(9).sees("db").audit(),
		"whole config in error": deleted().says(report{Errors: []problem{{Item: "config"}}}, "db").polls(9).sees("db").audit(),
		"only for a few polls":  deleted().polls(3).sees("db").sees().audit(),
		"replies never arrived": deleted().lostPolls(9).sees("db").sees().audit(),
		"done, then a crash":    newStory().want("", "db", "web").sees("db").polls(4).fault("crash").sees().audit(),
		"link at fault":         deleted().begin(history.Fault{Verb: "fail-request", Link: link}).polls(9).sees("db").audit(),
	}, stories{
		"silent":                deleted().polls(4).sees("db").audit(),
		"silent after a crash":  deleted().fault("crash").sees("db").polls(4).sees("db").audit(),
		"half reported":         deleted().says(report{Deferred: both[:1]}, "db").polls(4).sees("db").audit(),
		"freed by a later edit": deleted().polls(4).sees("db").want("").polls(1).sees().audit(),
		"update ignored":        newStory().want(newOS, "db").sees("db").polls(4).sees("db").audit(),
	}, stories{
		"no audit": deleted().polls(1).sees("db"),
	})
}

func TestNoUnorderedDestruction(t *testing.T) {
	grown := func() *story { return newStory().want("", "db", "web").polls(2).sees("db", "web") }
	judge(t, noUnorderedDestruction, stories{
		"ordered":                 newStory().want("").polls(1).sees().audit(),
		"order not acknowledged":  newStory().want("").lostPolls(1).sees().audit(),
		"order lost from journal": newStory().want("").add(gap{Generation: 2}).sees().audit(),
		"app came back":           newStory().seesApart(nil, "db").sees("db").audit(),
		"files were removed":      newStory().fault("remove-files", "volumes/db/data").sees(),
		"cut before vouched for":  grown().fault("power-cut", "volumes/web").sees("db"),
	}, stories{
		"never ordered":           newStory().sees(),
		"order never sent":        newStory().want("").sees(),
		"order sent afterwards":   newStory().want("").sees().polls(2).audit(),
		"older config":            grown().sees("db"),
		"order long superseded":   newStory().want("").polls(2).want("", "db").polls(2).sees("db").sees(),
		"data replaced":           newStory().add(sight{Volumes: map[string]string{"db": "other"}}),
		"other files removed":     newStory().fault("remove-files", "checkpoints", "volumes/db2").sees(),
		"cut after vouched for":   grown().says(report{}, "db", "web").fault("power-cut", "volumes/web").sees("db"),
		"app is stopped for good": newStory().seesApart(nil, "db").audit(),
	}, stories{
		"seen only once": newStory(),
		"journal unread": newStory().add(sight{Blind: true}),
	})
}

func TestStatusIsTrue(t *testing.T) {
	judge(t, statusIsTrue, stories{
		"true": newStory().audit(),
	}, stories{
		"app":    newStory().seesApart(nil, "db").audit(),
		"volume": newStory().seesApart([]string{"db"}).audit(),
		"os":     newStory().says(report{OS: osStatus{Version: newOS}}, "db").audit(),
		"update": newStory().want(newOS, "db").saysUpdate("committed", "", "db").audit(),
	}, stories{
		"no audit":    newStory().sees(),
		"never quiet": newStory().sees().add(audited{Ending: restless}),
	})
}

func TestBootsOffline(t *testing.T) {
	// The backup has db, and the primary db and web.
	diverged := func() *story {
		return newStory().says(report{Backup: 1}, "db").want("", "db", "web").polls(2).cutOff()
	}
	judge(t, bootsOffline, stories{
		"primary":                diverged().boot("reboot").sees("db", "web"),
		"backup":                 diverged().boot("watchdog").sees("db"),
		"backup renewed since":   diverged().boot("watchdog").says(report{Backup: 2}).sees("db"),
		"reply may have arrived": diverged().want("").lostPolls(1).boot("reboot").sees(),
		"or may not have":        diverged().want("").lostPolls(1).boot("reboot").sees("db", "web"),
		"may have fallen back":   diverged().want(newOS, "web").polls(2).boot("requested").sees("db"),
	}, stories{
		"nothing":               diverged().boot("reboot").sees(),
		"backup without cause":  diverged().boot("power-cut").sees("db"),
		"unproved config":       diverged().want("", "web").polls(1).boot("watchdog").sees("web"),
		"age is no excuse":      diverged().fault("age-files").boot("reboot").sees(),
		"damage since repaired": diverged().fault("remove-files", "checkpoints").want("", "db").polls(2).says(report{Backup: 3}).boot("reboot").sees(),
	}, stories{
		"in contact":          newStory().boot("reboot").sees(),
		"still booting":       diverged().boot("reboot").add(sight{}),
		"checkpoints removed": diverged().fault("remove-files", "checkpoints").boot("reboot").sees(),
		"disk failing":        diverged().boot("reboot").fault("fail-disk").sees(),
	})
}
