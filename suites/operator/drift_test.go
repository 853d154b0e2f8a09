package operator

import (
	"testing"
	"time"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
	"github.com/aftershock/aftershock/harness/step"
)

func drifted(s harness.Step, name string) history.Fault {
	return history.Fault{ID: 1, Verb: s.Verb(), Stage: history.Bit, Paths: []string{"configmaps/default/" + name}}
}

func TestDriftExcusesOneDeletionOfItsOwnObject(t *testing.T) {
	usual := usually(lived("+a", "a"))
	judge := func(fault history.Fault, lives string) harness.Judgement {
		records := []history.Record{usual, usual, fault}
		got := lived(lives, "a")
		for i := range got.Lives {
			got.Lives[i].At = time.Duration(len(records)) * time.Second
			records = append(records, got.Lives[i])
		}
		return noExtraDestruction(story(append(records, got)...))
	}
	assertJudged(t, judge(drifted(step.DeleteChild{}, "a"), "+a -a +a"), "")
	assertJudged(t, judge(drifted(step.DeleteChild{}, "a"), "+a -a +a -a +a"), "default/a was deleted")
	assertJudged(t, judge(drifted(step.DeleteChild{}, "b"), "+a -a +a"), "default/a was deleted")
	assertJudged(t, judge(drifted(step.EditChild{}, "a"), "+a -a +a"), "default/a was deleted")
}

func TestAValueThatDriftTookAwayMayBeMadeAnew(t *testing.T) {
	first, second, got := usually(holding(made("s", "data.k=1"))), usually(holding(made("s", "data.k=2"))), made("s", "data.k=3")
	got.Overwritten = map[string]bool{"data.k": true}
	assertJudged(t, noExtraDestruction(story(first, second, drifted(step.DeleteChild{}, "s"), holding(got))), "")
	assertJudged(t, noExtraDestruction(story(first, second, drifted(step.DeleteChild{}, "t"), holding(got))), "overwritten")
}

// Run fails the test if one of the faults does not bite.
func TestTheReferenceMendsEveryDrift(t *testing.T) {
	t.Setenv("AFTERSHOCK_CLUSTER", "lite")
	db := Apply{Object: manifest(t, "metadata: {name: db}\nspec: {}").Object}
	db.Object["apiVersion"], db.Object["kind"] = "example.aftershock.test/v1", "Database"
	harness.Run(t, Suite(), harness.Scenario{Steps: []harness.Step{
		db, Await{Ref: appliedRef(db), Condition: "Ready"},
		step.RevokeAccess{Name: "rbac", Link: link, Resource: "secrets"},
		step.DeleteChild{ChildMatch: step.ChildMatch{Link: link, Resource: "secrets"}},
		step.DeleteChild{ChildMatch: step.ChildMatch{Link: link, Object: "db-volume-"}},
		step.EditChild{ChildMatch: step.ChildMatch{Link: link}},
		step.AwaitHit{Name: "rbac"}, step.Release{Name: "rbac"},
	}})
}
