package operator

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/harness/history"
)

// story is a history with one record each second.
func story(records ...history.Record) *history.History {
	h := &history.History{}
	for i, r := range records {
		h.Add(time.Duration(i)*time.Second, "operator-1", r)
	}
	return h
}

func configMap(name string) id { return id{"configmaps", "default", name} }

// made is a ConfigMap with fields given as PATH=VALUE.
func made(name string, fields ...string) object {
	o := object{ID: configMap(name), Fields: map[string]string{}}
	for _, field := range fields {
		path, value, _ := strings.Cut(field, "=")
		o.Fields[path] = value
	}
	return o
}

func holding(objects ...object) state { return state{Objects: objects} }
func usually(s state) baseline        { return baseline{States: []state{s}} }

// said is all that a judgement prints.
func said(j harness.Judgement) string {
	var lines []string
	for _, v := range j.Violations {
		lines = append(lines, v.Summary)
		for _, e := range v.Proof {
			lines = append(lines, e.Text)
		}
	}
	return strings.Join(lines, "\n")
}

func assertJudged(t *testing.T, j harness.Judgement, violation string) {
	t.Helper()
	if violation == "" {
		assert.Empty(t, said(j))
		assert.Positive(t, j.Evidence)
	} else {
		assert.Len(t, j.Violations, 1)
		assert.Contains(t, said(j), violation)
	}
}

func TestSameEndState(t *testing.T) {
	given := made("a", "data.k=1")
	given.Given = true
	for name, c := range map[string]struct {
		first, second, got state
		violation          string
	}{
		"equal": {holding(made("a", "data.k=1")), holding(made("a", "data.k=1")), holding(made("a", "data.k=1")), ""},
		"a field differs": {holding(made("a", "data.k=1")), holding(made("a", "data.k=1")), holding(made("a", "data.k=2")),
			`data.k is "2", and with no fault "1"`},
		"a field is lost":             {holding(made("a", "data.k=1")), holding(made("a", "data.k=1")), holding(made("a")), `data.k is "<absent>"`},
		"a field is added":            {holding(made("a")), holding(made("a")), holding(made("a", "data.k=1")), `and with no fault "<absent>"`},
		"a field varies":              {holding(made("a", "data.k=1")), holding(made("a", "data.k=2")), holding(made("a", "data.k=3")), ""},
		"a field that varies is lost": {holding(made("a", "data.k=1")), holding(made("a", "data.k=2")), holding(made("a")), `data.k is "<absent>"`},
		"a field that varies hides no other": {
			holding(made("a", "data.k=1", "data.l=x")), holding(made("a", "data.k=2", "data.l=x")), holding(made("a", "data.k=3", "data.l=y")), `data.l is "y"`},
		"a key varies": {holding(made("a", "data.n-ab.up=1")), holding(made("a", "data.n-ac.up=1")), holding(made("a", "data.n-zz.up=1")), ""},
		"missing":      {holding(made("a")), holding(made("a")), holding(), "default/a is missing"},
		"extra":        {holding(), holding(), holding(made("a")), "default/a is there"},
		"changed":      {holding(), holding(), holding(given), "default/a was changed"},
		"a second child": {holding(made("v-*")), holding(made("v-*")), holding(made("v-*"), made("v-*")),
			"there are 2 of configmaps default/v-*, and with no fault 1"},
		"children in another order": {
			holding(made("v-*", "k=1"), made("v-*", "k=2")), holding(made("v-*", "k=1"), made("v-*", "k=2")), holding(made("v-*", "k=2"), made("v-*", "k=1")), ""},
		"a name varies": {holding(made("job-x1-log")), holding(made("job-x2-log")), holding(made("job-q7-log")), ""},
		"a second child whose name varies": {holding(made("job-x1")), holding(made("job-x2")), holding(made("job-q7"), made("job-q8")),
			"there are 2 of configmaps default/job-*"},
		"a name that varies hides no other": {holding(made("job-x1"), made("job-log")), holding(made("job-x2"), made("job-log")), holding(made("job-q7")),
			"default/job-log is missing"},
		"an object is there only sometimes": {holding(made("a"), made("b")), holding(made("a")), holding(made("a")), ""},
		"a long value shows where it differs": {
			holding(made("a", "k="+strings.Repeat("é", 300)+"old")), holding(made("a", "k="+strings.Repeat("é", 300)+"old")),
			holding(made("a", "k="+strings.Repeat("é", 300)+"new")), `éénew", and with no fault "...éé`},
	} {
		t.Run(name, func(t *testing.T) {
			assertJudged(t, sameEndState(story(usually(c.first), usually(c.second), c.got)), c.violation)
		})
	}
}

func TestSameEndStateComparesEachSettleWithItsOwn(t *testing.T) {
	whole := baseline{States: []state{{Settle: 1, Objects: []object{made("a")}}, {Settle: 2, Objects: []object{made("b")}}, {}}}
	assertJudged(t, sameEndState(story(whole, whole, whole.States[1], state{})), "")
	assertJudged(t, sameEndState(story(whole, whole, state{Settle: 1}, state{})), "at settle 1, configmaps default/a is missing")
}

func TestAWaitThatOnlyTheBaselinesMetViolatesSameEndState(t *testing.T) {
	assertJudged(t, sameEndState(story(unmetWait{For: "db to be Ready", Seen: "it is False"})), "db to be Ready: it is False")
}

// lived is a state with these ConfigMaps left, after creations (+NAME) and deletions (-NAME, or !NAME for one that was given).
func lived(events string, left ...string) state {
	var s state
	for _, event := range strings.Fields(events) {
		s.Lives = append(s.Lives, life{Object: configMap(event[1:]), Ended: event[0] != '+', Given: event[0] == '!'})
	}
	for _, name := range left {
		s.Objects = append(s.Objects, made(name))
	}
	return s
}

func TestNoExtraDestruction(t *testing.T) {
	for name, c := range map[string]struct {
		usual, got state
		violation  string
	}{
		"kept":                         {lived("+a", "a"), lived("+a", "a"), ""},
		"deleted":                      {lived("+a", "a"), lived("+a -a"), "default/a was deleted"},
		"deleted and made again":       {lived("+a", "a"), lived("+a -a +a", "a"), "default/a was deleted"},
		"replaced with no fault too":   {lived("+a -a +a", "a"), lived("+a -a +a", "a"), ""},
		"replaced once more":           {lived("+a -a +a", "a"), lived("+a -a +a -a +a", "a"), "default/a was deleted"},
		"what goes anyway":             {lived("+a +b -b", "a"), lived("+a +b -b +b -b", "a"), ""},
		"a surplus child":              {lived("+v-*", "v-*"), lived("+v-* +v-* -v-*", "v-*"), ""},
		"the only child":               {lived("+v-*", "v-*"), lived("+v-* -v-* +v-*", "v-*"), "default/v-* was deleted"},
		"what was there before":        {lived("+a", "a"), lived("+a !b", "a"), "default/b was deleted"},
		"what was there, and goes too": {lived("+a !b", "a"), lived("+a !b", "a"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			assertJudged(t, noExtraDestruction(story(usually(c.usual), usually(c.usual), c.got)), c.violation)
		})
	}
}

func TestAValueThatVariesMayStillNotBeOverwritten(t *testing.T) {
	password := func(value string, overwritten map[string]bool) state {
		o := made("s", "data.k="+value)
		o.Overwritten = overwritten
		return holding(o)
	}
	inUse, early := map[string]bool{"data.k": true}, map[string]bool{"data.k": false}
	first, second := usually(password("1", nil)), usually(password("2", nil))
	assertJudged(t, noExtraDestruction(story(first, second, password("3", inUse))), "data.k of configmaps default/s was overwritten")
	assertJudged(t, noExtraDestruction(story(first, second, password("3", early))), "")
	assertJudged(t, noExtraDestruction(story(first, usually(password("2", early)), password("3", inUse))), "")
	assertJudged(t, noExtraDestruction(story(first, first, password("1", inUse))), "")
}

func request(verb, resource, name string, status int) history.Request {
	path := "/api/v1/namespaces/default/"
	if resource == "leases" {
		path = "/apis/coordination.k8s.io/v1/namespaces/default/"
	}
	return history.Request{Link: link, Node: "operator-1", Verb: verb, Resource: resource, Namespace: "default", Name: name, Path: path + resource + "/" + name, Status: status}
}

func TestWritesCease(t *testing.T) {
	write := request("update", "configmaps", "a", 200)
	assertJudged(t, writesCease(story(write, write, write, state{})), "")
	never := state{Restless: &restless{Object: configMap("a"), Since: time.Second}}
	assertJudged(t, writesCease(story(write, write, write, write, never)), "wrote configmaps default/a 3 times in 3.0s")
	assertJudged(t, writesCease(story(write, write, write, request("update", "leases", "a", 200), never)), "")
	forbidden := request("update", "configmaps", "a", 403)
	assert.Zero(t, writesCease(story(forbidden, forbidden, forbidden, forbidden, never)))
}

func TestDeletionsFinish(t *testing.T) {
	assertJudged(t, deletionsFinish(story(lived("+a -a"))), "")
	stuck := lived("+a -a", "a")
	stuck.Objects[0].Awaits = []string{"example.com/volume"}
	assertJudged(t, deletionsFinish(story(stuck)), "still waits for the finalizer example.com/volume")
	stuck.Settle = 1
	assertJudged(t, deletionsFinish(story(stuck, lived("+a -a"))), "")
}

func TestNoPanic(t *testing.T) {
	for record, violation := range map[history.Record]string{
		history.Log("panic: runtime error: index out of range"):         "operator-1 panicked",
		history.Log("fatal error: concurrent map writes"):               "operator-1 panicked",
		history.Log(`{"level":"error","msg":"Observed a panic"}`):       "operator-1 panicked",
		history.Log("thread 'main' panicked at src/main.rs:2:5:"):       "operator-1 panicked",
		history.Exit{Status: 139}:                                       "operator-1 died of SIGSEGV",
		history.Log("panic: leader election lost"):                      "",
		history.Log("starting with recoverPanic: true, no panic: good"): "",
		history.Exit{Status: 1}:                                         "",
		history.Exit{Status: 137, Forced: true}:                         "",
	} {
		t.Run(record.String(), func(t *testing.T) { assertJudged(t, noPanic(story(history.Start{}, record)), violation) })
	}
}

func signatures(j harness.Judgement) (all []string) {
	for _, v := range j.Violations {
		all = append(all, v.Signature)
	}
	return all
}

// The logs are those of Java 17, Python 3.11 and Node 20.
func TestNoPanicKnowsHowOtherRuntimesDie(t *testing.T) {
	for name, c := range map[string]struct{ exiting, staying []string }{
		"java-uncaught":   {[]string{"arrayindexoutofboundsexception"}, []string{"arrayindexoutofboundsexception"}},
		"python-thread":   {[]string{"keyerror"}, []string{"keyerror"}},
		"python-uncaught": {exiting: []string{"keyerror"}},
		"python-module":   {exiting: []string{"keyerror"}},
		"node-uncaught":   {exiting: []string{"typeerror"}},
		"node-rejection":  {exiting: []string{"unhandledpromiserejection"}},
		"java-logged":     {},
		"python-logged":   {},
		"python-printed":  {},
		"node-logged":     {},
	} {
		text, err := os.ReadFile("testdata/deaths/" + name + ".txt")
		require.NoError(t, err)
		h := story(history.Start{})
		for line := range strings.Lines(string(text)) {
			h.Add(time.Second, "operator-1", history.Log(strings.TrimSuffix(line, "\n")))
		}
		assert.Equal(t, c.staying, signatures(noPanic(h)), name)
		h.Add(time.Second, "operator-1", history.Exit{Status: 1})
		assert.Equal(t, c.exiting, signatures(noPanic(h)), name)
	}
}

func TestSignaturesTellBugsApartAndHoldNoName(t *testing.T) {
	differ := func(usual, got state) harness.Judgement {
		return sameEndState(story(usually(usual), usually(usual), got))
	}
	field := func(path string) harness.Judgement {
		return differ(holding(made("a", path+"=1")), holding(made("a", path+"=2")))
	}
	unmet := func(s Await) harness.Judgement {
		s.Ref = Ref{Kind: "Database", Name: "orders"}
		return sameEndState(story(unmetWait{For: s.wanted()}))
	}
	for want, j := range map[string]harness.Judgement{
		"configmaps missing":                                 differ(holding(made("a")), holding()),
		"configmaps extra":                                   differ(holding(), holding(made("a"))),
		"configmaps too many":                                differ(holding(made("v-*")), holding(made("v-*"), made("v-*"))),
		"configmaps status.volume missing":                   differ(holding(made("a", "status.volume=v")), holding(made("a"))),
		"configmaps data differs":                            field("data.orders.conf"),
		"configmaps metadata.labels differs":                 field("metadata.labels.example.com/orders"),
		"configmaps spec.containers.image differs":           field("spec.containers[orders].image"),
		"configmaps status.members differs":                  field("status.members.orders-0.role"),
		"configmaps status.conditions[Ready].reason differs": field("status.conditions[Ready].reason"),
		"deletion unfinished":                                unmet(Await{Gone: true}),
		"database never has Ready":                           unmet(Await{Condition: "Ready"}),
		"database never has status.replicas":                 unmet(Await{Field: "status.replicas", Equals: "3"}),
		"index out of range":                                 noPanic(story(history.Log("panic: runtime error: index out of range [3] with length 0"))),
	} {
		assert.Equal(t, []string{want}, signatures(j))
	}
	stuck := holding(made("owner"), made("child"))
	stuck.Objects[0].Awaits = []string{"example.com/volume"}
	assert.Equal(t, []string{neverGone, neverGone}, signatures(differ(holding(), stuck)))
}

func TestASavedRunIsJudgedByTheMaskOfItsSettings(t *testing.T) {
	usual, got := lived("+a +b", "a", "b"), lived("+a +b -b", "a")
	got.Objects[0].Fields["data.tries"] = "2"
	h := story(usually(usual), usually(usual), masking("configmaps data.tries"), got)
	judged := func() []string { return append(signatures(sameEndState(h)), signatures(noExtraDestruction(h))...) }
	assert.Equal(t, []string{"configmaps missing", "configmaps deleted"}, judged(), "by the mask that it was made with")
	h.Settings = map[string]string{"mask": "configmaps/b"}
	assert.Equal(t, []string{"configmaps data extra"}, judged())
	h.Settings["mask"] += "\nconfigmaps/a data"
	assert.Empty(t, judged())
}

func TestWhichRefusalsLeaveARunUntested(t *testing.T) {
	step, applied, wrote := history.Step{}, edit{}, request("create", "configmaps", "a", 201)
	write, read := request("create", "secrets", "s", 403), request("list", "pods", "", 403)
	namespaceGone := life{Object: id{Resource: "namespaces", Name: "default"}, Ended: true}
	for name, c := range map[string]struct {
		h         *history.History
		confirmed bool
		cause     string
	}{
		"it wrote only at its start":   {story(wrote, step, applied), true, "wrote nothing"},
		"it was refused its lease":     {story(request("get", "leases", "l", 403), step, applied), false, "let it get leases"},
		"a write":                      {story(step, applied, write, wrote), true, "let it create secrets"},
		"a write at its start":         {story(write, step, applied, wrote), false, ""},
		"a write granted later":        {story(step, applied, write, request("create", "secrets", "s", 201)), false, ""},
		"a write in a dying namespace": {story(step, applied, wrote, namespaceGone, write), false, ""},
		"an event":                     {story(step, applied, wrote, request("create", "events", "e", 403)), false, ""},
		"a read that it went on from":  {story(step, applied, read, wrote), false, ""},
		"a read that it is stuck at":   {story(step, applied, wrote, read, read), false, "let it list pods"},
		"a read that no await missed":  {story(step, applied, wrote, read, read), true, ""},
	} {
		cause := untested(c.h, config{calm: time.Second}, c.confirmed)
		assert.Contains(t, cause, c.cause, name)
		assert.Equal(t, c.cause == "", cause == "", "%s: %s", name, cause)
	}
}

func TestTooLittleEvidence(t *testing.T) {
	one := usually(lived("+a", "a"))
	never := lived("+b", "b")
	never.Restless = &restless{}
	for _, inv := range invariants {
		for name, h := range map[string]*history.History{
			"nothing":           story(),
			"cut short":         story(one, one, request("update", "configmaps", "a", 200)),
			"no baseline":       story(lived("+b", "b")),
			"only one baseline": story(one, lived("+b", "b")),
		} {
			assert.Zero(t, inv.Check(h), "%s: %s", inv.Name, name)
			require.NoError(t, h.Err())
		}
	}
	assert.Zero(t, sameEndState(story(one, one, never)), "a state that was not quiet")
}
