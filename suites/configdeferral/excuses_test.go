package configdeferral

import (
	"testing"
	"time"

	"github.com/aftershock/aftershock/harness/history"
)

func onTrial() *story { return newStory().want(newOS).polls(2).movesTo(newOS) }

func (s *story) blames(reason string) *story { return s.saysUpdate("failed", reason).audit() }

func TestOnlyTheEndOfTheTrialExcusesItsInterruption(t *testing.T) {
	const reason = "trial-interrupted"
	ordered := func() *story { return newStory().want(newOS).polls(2) }
	judge(t, updateCompletes, stories{
		"rebooted on trial":        onTrial().rebootsInto(oldOS).blames(reason),
		"rebooted while staging":   ordered().rebootsInto(oldOS).blames(reason),
		"a trial that was unseen":  ordered().exit().boot("requested").rebootsInto(oldOS).blames(reason),
		"its reason was not saved": onTrial().fault("fail-disk").movesTo(oldOS).blames(reason),
	}, stories{
		"rebooted before the trial":   ordered().rebootsInto(newOS).movesTo(oldOS).blames(reason),
		"rebooted after the fallback": onTrial().movesTo(oldOS).rebootsInto(oldOS).blames(reason),
		"rebooted after the report":   ordered().saysUpdate("failed", reason).rebootsInto(oldOS).audit(),
		"rebooted before it was sent": newStory().want(newOS).fault("reboot").boot("reboot").
			wait(time.Minute).polls(2).blames(reason),
		"the disk refused nothing":       onTrial().misses("fail-disk", "").movesTo(oldOS).blames(reason),
		"the disk refused before":        ordered().fault("fill-disk").movesTo(newOS).movesTo(oldOS).blames(reason),
		"rebooted after the commit":      onTrial().saysUpdate("committed", "").rebootsInto(oldOS).blames(reason),
		"undone, and then updated again": undone().movesTo(newOS).saysUpdate("committed", "").audit(),
	}, nil)
}

func undone() *story { return onTrial().saysUpdate("committed", "").rebootsInto(oldOS) }

func TestACommitYieldsOnlyToAnOrderOrToDamage(t *testing.T) {
	committed := func() *story { return onTrial().saysUpdate("committed", "") }
	again := func(s *story) *story { return s.rebootsInto(oldOS).movesTo(newOS).saysUpdate("committed", "").audit() }
	judge(t, updateCompletes, stories{
		"the old one is ordered": committed().want(oldOS).polls(2).movesTo(oldOS).saysUpdate("committed", "").audit(),
		"its slots were removed": again(committed().fault("remove-files", "os")),
	}, stories{
		"a volume was removed": again(committed().fault("remove-files", "volumes/db/data")),
	}, nil)
}

func TestOnlyAFaultThatCostsContactExcusesItsLoss(t *testing.T) {
	ends := func(s *story) *story { return s.movesTo(oldOS).blames("contact-lost") }
	slow := history.Fault{Verb: "latency", Link: link}
	seldom := newStory().want(newOS).polls(1).exit().boot("requested").runs(newOS).sees()
	for range 20 {
		seldom.wait(3 * time.Second).polls(1)
	}
	judge(t, updateCompletes, stories{
		"a delay that loses polls": ends(onTrial().begin(slow).lostPolls(3)),
		"the controller crashed":   ends(onTrial().begin(history.Fault{Verb: "crash", Node: controllerRole}).heal()),
	}, stories{
		"a delay that loses none":     ends(onTrial().begin(slow).polls(3)),
		"no request was caught":       ends(onTrial().misses("fail-request", link)),
		"no disk operation was held":  ends(onTrial().misses("hold-disk", "")),
		"the controller's files aged": ends(onTrial().begin(history.Fault{Verb: "age-files", Node: controllerRole}).heal()),
		"it always polls seldom":      ends(seldom),
	}, nil)
}

func TestOnlyAFaultThatHidesWorkExcusesSilence(t *testing.T) {
	deleted := func() *story { return newStory().want("") }
	silent := func(s *story) *story { return s.sees("db").polls(9).sees("db").audit() }
	judge(t, deferralIsReported, stories{
		"its disk is held": silent(deleted().begin(history.Fault{Verb: "hold-disk"})),
	}, stories{
		"no request was caught": silent(deleted().misses("fail-request", link)),
		"a delay":               silent(deleted().begin(history.Fault{Verb: "latency", Link: link})),
	}, nil)
}

func TestOnlyAPowerCutThatLostWritesExcusesANewVolume(t *testing.T) {
	added := func() *story { return newStory().want("", "db", "web").polls(2) }
	truncated := newStory().fault("truncate-files", "volumes/db/data").
		add(sight{Began: time.Second, Volumes: map[string]string{"db": "part"}})
	judge(t, noUnorderedDestruction, stories{
		"truncated data is made again": truncated.wait(time.Minute).
			add(sight{Began: time.Minute, Volumes: map[string]string{"db": "part"}}).sees("db"),
	}, stories{
		"nothing was unsynced": added().sees("db", "web").fault("power-cut").sees("db"),
		"reported before it was seen": added().says(report{}, "db", "web").wait(time.Second).sees("db", "web").
			fault("power-cut", "volumes/web").sees("db"),
	}, nil)
}

func TestADeviceMayRefuseAnAppWhoseDataWasDestroyed(t *testing.T) {
	refuses := func(s *story) *story {
		return s.seesApart(nil, "db").says(report{Errors: []problem{{Item: "app/db"}}}).audit()
	}
	uses := func() *story {
		return newStory().add(config{Generation: 2, Apps: []app{{"db", "1", []string{"db"}}}, Volumes: []string{"db"}})
	}
	judge(t, configConverges, stories{
		"and says so": refuses(uses().fault("remove-files", "volumes/db/data")),
	}, stories{
		"in silence":         uses().fault("remove-files", "volumes/db/data").seesApart(nil, "db").audit(),
		"for another's data": refuses(uses().fault("remove-files", "volumes/web/data")),
	}, nil)
}

func TestOnlyDamageToItsStateExcusesAnOfflineBoot(t *testing.T) {
	diverged := func(s *story) *story { return s.want(s.desired.BaseOS, "db", "web").polls(2) }
	backedUp := func() *story { return diverged(newStory().says(report{Backup: 1}, "db")).cutOff() }
	updatedTwice := onTrial().want("17.0.0-kvm-amd64", "db").polls(2).
		movesTo("17.0.0-kvm-amd64", "db").saysUpdate("committed", "", "db")
	judge(t, bootsOffline, nil, stories{
		"no file was matched":       backedUp().misses("remove-files", "").heal().boot("reboot").sees(),
		"a volume was damaged":      backedUp().fault("truncate-files", "volumes/db/data").boot("reboot").sees(),
		"damaged after the boot":    backedUp().boot("reboot").sees().fault("remove-files", "checkpoints").sees(),
		"the disk refused nothing":  backedUp().misses("fill-disk", "").boot("reboot").sees(),
		"the disk refused earlier":  backedUp().begin(history.Fault{Verb: "fail-disk"}).boot("reboot").sees(),
		"its updates are long over": diverged(updatedTwice).cutOff().boot("reboot").sees("db"),
	}, nil)
}
