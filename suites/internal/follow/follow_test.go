package follow

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
)

// A script is a source whose first watch brings two changes, whose second is refused, and whose third ends the test.
type script struct {
	log     []string
	watches int
	stop    func()
}

func (s *script) note(words ...any) { s.log = append(s.log, fmt.Sprintf("%v", words)) }

func object(version string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetResourceVersion(version)
	return o
}

func (s *script) List(_ context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	s.note("list", options.ResourceVersionMatch, options.ResourceVersion)
	list := &unstructured.UnstructuredList{Items: []unstructured.Unstructured{*object("2")}}
	list.SetResourceVersion("5")
	return list, nil
}

func (s *script) Watch(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
	s.note("watch", options.ResourceVersion)
	w := watch.NewRaceFreeFake()
	switch s.watches++; s.watches {
	case 1:
		w.Modify(object("6"))
		w.Delete(object("7"))
		w.Stop()
	case 2:
		return nil, apierrors.NewTooManyRequests("the cache is starting", 1)
	default:
		s.stop()
	}
	return w, nil
}

func TestEachBreakOfTheWatchLeadsToAListOfThePresent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		s := &script{stop: stop}
		Follower{
			Source: s, From: "5",
			Listed:  func(l *unstructured.UnstructuredList) { s.note("listed", len(l.Items), l.GetResourceVersion()) },
			Changed: func(o *unstructured.Unstructured, gone bool) { s.note("changed", o.GetResourceVersion(), gone) },
			Broke:   func() { s.note("broke") },
		}.Run(ctx)

		assert.Equal(t, []string{
			"[list Exact 5]", "[listed 1 5]", "[watch 5]", "[changed 6 false]", "[changed 7 true]", "[broke]",
			"[list  ]", "[listed 1 5]", "[watch 5]", "[broke]",
			"[list  ]", "[listed 1 5]", "[watch 5]", "[broke]",
		}, s.log)
	})
}
