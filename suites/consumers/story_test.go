package consumers

import (
	"net/http"
	"time"

	"github.com/aftershock/aftershock/harness/history"
)

// A story builds a small history, a second to each record.
type story struct {
	history.History
	now    time.Duration
	faults int
}

func (s *story) add(lane string, r history.Record) *story {
	s.now += time.Second
	s.Add(s.now, lane, r)
	return s
}

const (
	pluginKey  = "keyAuth"
	pluginHMAC = "hmacAuth"
)

func key(word string) credential { return credential{defaultNamespace, pluginKey, word} }

func (s *story) put(name, word string) *story {
	return s.add(laneUser, edit{Consumer: refTo("", name), Credentials: []credential{key(word)}})
}

func (s *story) remove(name string) *story {
	return s.add(laneUser, edit{Consumer: refTo("", name), Delete: true})
}

func (s *story) hear(answers ...answer) *story {
	for _, a := range answers {
		s.add(laneClient, a)
	}
	return s
}

func (s *story) inject(verb, node string) *story { return s.fault(verb, node, history.Bit) }

func (s *story) fault(verb, node string, stage history.Stage) *story {
	s.faults++
	return s.add(node, history.Fault{ID: s.faults, Verb: verb, Node: node, Stage: stage})
}

func (s *story) heal() *story { return s.add("", history.Fault{ID: s.faults, Stage: history.Healed}) }

// audit ends the story in a quiet, after the records that would have led to it.
func (s *story) audit(consumers []consumer, answers ...answer) *story {
	for _, c := range consumers {
		s.add(laneCluster, c)
	}
	return s.hear(answers...).add(laneCluster, quiet{View: view{Consumers: consumers, Answers: answers}, Since: s.now, Audit: true})
}

func (s *story) request(method, resource string, times int) *story {
	for range times {
		s.add(linkController, history.Request{Link: linkController, Method: method, Resource: resource, Status: http.StatusOK})
	}
	return s
}

// calm ends the story in a quiet that has lasted throughout, and whose last beats took two seconds.
func (s *story) calm() *story {
	return s.add(laneCluster, quiet{Audit: true, Calm: s.now - time.Second})
}

func shows(name, word, verdict string) consumer {
	return consumer{Ref: refTo("", name), Credentials: []credential{key(word)}, Verdict: verdict}
}

func served(word, name string) answer { return servedAs(key(word), refTo("", name)) }

func gives(word string, status int) answer { return answer{Credential: key(word), Status: status} }
