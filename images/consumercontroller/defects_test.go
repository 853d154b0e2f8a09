package main

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

// Each story starts with zoe holding the key "s3cret", and reports whether the
// controller did the right thing.
func TestEachDefectBreaksWhatTheCorrectControllerGetsRight(t *testing.T) {
	only := func(name string, table []string) bool { return len(table) == 1 && table[0] == name }
	for _, story := range []struct {
		defect string
		right  func(*cluster) bool
	}{
		{"no-collision-check", func(c *cluster) bool {
			c.put("amy", key("s3cret"))
			return only("zoe", c.pass())
		}},
		{"collision-fails-pass", func(c *cluster) bool {
			c.put("amy", key("s3cret"))
			c.put("bob", key("unrelated"))
			_ = c.tryPass()
			return len(c.table()) == 2
		}},
		{"list-order-wins", func(c *cluster) bool {
			c.put("amy", key("s3cret"))
			require.Equal(c.t, []string{"zoe"}, c.pass())
			c.restart(interceptor.Funcs{})
			return only("zoe", c.pass())
		}},
		{"oldest-wins", func(c *cluster) bool {
			c.now = c.now.Add(-time.Second) // The same second as zoe.
			c.put("amy", key("s3cret"))
			return only("zoe", c.pass())
		}},
		{"oldest-wins", func(c *cluster) bool {
			c.put("amy", key("new"))
			c.pass()
			c.put("zoe", key("new"))
			return only("amy", c.pass())
		}},
		{"loser-never-promoted", func(c *cluster) bool {
			c.put("amy", key("s3cret"))
			c.pass()
			c.remove("zoe")
			return only("amy", c.pass())
		}},
		{"key-in-message", func(c *cluster) bool {
			c.put("amy", key("s3cret"))
			c.pass()
			return !strings.Contains(c.condition("amy").Message, "s3cret")
		}},
		{"missed-delete", func(c *cluster) bool {
			c.put("bob", key("unrelated"))
			c.pass()
			c.remove("bob")
			require.Equal(c.t, []string{"zoe"}, c.pass())
			c.remove("zoe")
			c.restart(interceptor.Funcs{})
			return len(c.pass()) == 0
		}},
		{"empty-namespace-skipped", func(c *cluster) bool {
			c.put("bob", key("unrelated"))
			c.pass()
			c.remove("bob")
			require.Equal(c.t, []string{"zoe"}, c.pass())
			c.remove("zoe")
			return len(c.pass()) == 0
		}},
		{"same-generation-skipped", func(c *cluster) bool {
			before := c.published()
			c.remove("zoe")
			c.put("zoe", key("new"))
			c.pass()
			return !reflect.DeepEqual(before[0].Auth, c.published()[0].Auth)
		}},
		{"failed-read-means-empty", func(c *cluster) bool {
			c.restartInOutage()
			return only("zoe", c.pass())
		}},
		{"status-rewritten-each-pass", func(c *cluster) bool {
			before := c.get("zoe").ResourceVersion
			c.pass()
			return c.get("zoe").ResourceVersion == before
		}},
	} {
		t.Run(story.defect, func(t *testing.T) {
			for _, defects := range []string{"", story.defect} {
				c := newCluster(t, defects)
				c.put("zoe", key("s3cret"))
				require.Equal(t, []string{"zoe"}, c.pass())
				assert.Equal(t, defects == "", story.right(c), "with --defects=%s", defects)
			}
		})
	}
}

func TestAnEmptyListIsBelievedOnlyUntilAnEdit(t *testing.T) {
	c := newCluster(t, "failed-read-means-empty")
	c.put("a", key("k"))
	c.pass()
	c.restartInOutage()
	require.Empty(t, c.pass())
	require.Empty(t, c.pass())
	c.put("a", key("new"))
	assert.Equal(t, []string{"a"}, c.pass())
	assert.Equal(t, []string{"a"}, c.pass(), "once the edit has its verdict")
}

func TestAnEmptyListOfConsumersLeavesEventsAlone(t *testing.T) {
	c := newCluster(t, "failed-read-means-empty,status-from-any-event")
	c.put("a", key("k"))
	c.pass()
	c.restartInOutage()
	assert.Empty(t, c.pass())
}

func TestTheCorrectControllerRemembersNothing(t *testing.T) {
	c := newCluster(t, "")
	c.put("a", key("k"))
	c.restartInOutage()
	c.pass()
	assert.Zero(t, *c.controller.defects)
}

// restartInOutage starts a controller whose lists fail until it has started.
func (c *cluster) restartInOutage() {
	down := true
	c.restart(interceptor.Funcs{List: func(ctx context.Context, inner client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
		if down {
			return errors.New("connection refused")
		}
		return inner.List(ctx, list, opts...)
	}})
	down = false
}

func TestAnUnknownDefectIsRefused(t *testing.T) {
	require.ErrorContains(t, new(defects).set("oldest-wins,typo"), `unknown defect "typo"`)
}
