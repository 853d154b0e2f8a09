package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/aftershock/aftershock/images/edgecache/internal/defect"
)

var (
	nodes = Collection{Component: "kubelet", Version: "v1", Resource: "nodes"}
	pods  = Collection{Component: "kubelet", Version: "v1", Resource: "pods"}
)

func in(namespace string) Collection {
	c := pods
	c.Namespace = namespace
	return c
}

// object reads "[namespace/]name@version". The name is also the label "app".
func object(spec string) *unstructured.Unstructured {
	key, version, _ := strings.Cut(spec, "@")
	namespace, name := filepath.Split(key)
	o := &unstructured.Unstructured{}
	o.SetAPIVersion("v1")
	o.SetKind("Thing")
	o.SetNamespace(strings.TrimSuffix(namespace, "/"))
	o.SetName(name)
	o.SetResourceVersion(version)
	o.SetLabels(map[string]string{"app": name})
	return o
}

type testStore struct {
	*Store
	t  *testing.T
	fs *fakeFS
}

func open(t *testing.T, root *inode, defects ...defect.Name) testStore {
	t.Helper()
	fsys := &fakeFS{root: root}
	s, err := Open(fsys, ".", defects)
	require.NoError(t, err)
	return testStore{s, t, fsys}
}

func (s testStore) flush() { require.NoError(s.t, s.Flush(s.t.Context())) }

func (s testStore) restart() testStore {
	s.flush()
	return open(s.t, s.fs.root, s.defects...)
}

func (s testStore) entry(spec string) Entry {
	e, err := Present(object(spec))
	require.NoError(s.t, err)
	return e
}

func (s testStore) store(c Collection, spec string) { s.Put(c, s.entry(spec)) }

func (s testStore) remove(c Collection, spec string, from Selector) {
	e, err := Gone(object(spec), from)
	require.NoError(s.t, err)
	s.Put(c, e)
}

func (s testStore) storeList(c Collection, selector Selector, version uint64, specs ...string) {
	l := List{Kind: "Thing", Version: version}
	for _, spec := range specs {
		l.Items = append(l.Items, s.entry(spec))
	}
	s.PutList(c, selector, l)
}

func describe(l List, err error) string {
	if err != nil {
		return "error"
	}
	var items []string
	for _, e := range l.Items {
		items = append(items, fmt.Sprintf("%s@%d", e.object.GetName(), e.version))
	}
	return strings.Join(items, " ")
}

func (s testStore) get(c Collection, name string) string {
	return describe(s.Get(s.t.Context(), c, name))
}
func (s testStore) list(c Collection) string { return describe(s.List(s.t.Context(), c, all)) }

var all Selector

func TestLayoutOnARealDisk(t *testing.T) {
	root := filepath.Join(t.TempDir(), "cache")
	onDisk, err := Open(OS{}, root, nil)
	require.NoError(t, err)
	s := testStore{Store: onDisk, t: t}
	s.storeList(nodes, all, 5, "edge@3")
	s.storeList(nodes, all, 6, "edge@6")
	s.store(Collection{Component: "kubelet", Group: "coordination.k8s.io", Version: "v1", Resource: "leases"}, "ns/edge@7")
	s.flush()

	data, err := os.ReadFile(filepath.Join(root, "kubelet/nodes.v1.core/edge"))
	require.NoError(t, err)
	require.JSONEq(t, string(s.entry("edge@6").JSON()), string(data))
	require.FileExists(t, filepath.Join(root, "kubelet/leases.v1.coordination.k8s.io/ns/edge"))
	left, err := filepath.Glob(filepath.Join(root, "kubelet/%*"))
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestVersionsAreNumbersAndNeverFall(t *testing.T) {
	s := open(t, newDir())
	s.store(nodes, "a@9")
	s.store(nodes, "a@10")
	s.store(nodes, "a@9")
	require.Equal(t, "a@10", s.get(nodes, "a"))
	require.Equal(t, "a@10", s.restart().get(nodes, "a"))
}

func TestOnlyWholeListsAreServed(t *testing.T) {
	s := open(t, newDir())
	s.store(nodes, "a@1")
	require.Equal(t, "error", s.list(nodes))
	require.Equal(t, "error", s.get(nodes, "b"))

	s.storeList(nodes, all, 5, "a@1", "c@2")
	require.Equal(t, "a@1 c@2", s.list(nodes))
	require.Empty(t, s.get(nodes, "b"))
	require.Equal(t, "error", s.list(Collection{Component: "other", Version: "v1", Resource: "nodes"}))

	require.NoError(t, s.fs.WriteFile("kubelet/nodes.v1.core/c", nil))
	require.Equal(t, "error", s.list(nodes), "a truncated file")
	require.NoError(t, s.fs.RemoveAll("kubelet/nodes.v1.core/c"))
	require.Equal(t, "error", s.list(nodes), "a lost file")
	require.Equal(t, "error", s.restart().get(nodes, "c"))

	s.store(nodes, "c@2")
	require.Equal(t, "a@1 c@2", s.list(nodes))
}

func TestLateListKeepsNewerObjectsAndDeletions(t *testing.T) {
	run := func(defects ...defect.Name) string {
		s := open(t, newDir(), defects...)
		s.store(pods, "ns/dropped@1")
		s.store(pods, "ns/changed@12")
		s.store(pods, "ns/new@13")
		s.remove(pods, "ns/deleted@14", all)
		s.storeList(pods, all, 10, "ns/changed@2", "ns/deleted@3")
		return s.restart().list(pods)
	}
	require.Equal(t, "changed@12 new@13", run())
	require.Equal(t, "changed@2 deleted@3", run(defect.StaleListOverwrites))
}

func TestOlderRepliesDoNotUndoAList(t *testing.T) {
	s := open(t, newDir())
	s.storeList(pods, all, 20, "ns/a@15")
	s.store(pods, "ns/b@5")
	s.storeList(pods, all, 10, "ns/a@4", "ns/b@5")
	s.storeList(in("ns"), all, 11, "ns/a@4", "ns/b@5")
	require.Equal(t, "a@15", s.list(pods))
	require.Empty(t, s.get(in("ns"), "b"))
}

func TestNamespacesAndTheWholeResource(t *testing.T) {
	s := open(t, newDir())
	s.storeList(in("x"), all, 20, "x/a@1")
	require.Equal(t, "error", s.list(pods))
	require.Equal(t, "error", s.list(in("y")))

	s.storeList(pods, all, 10, "x/a@1", "x/b@2", "y/c@3")
	require.Equal(t, "a@1 c@3", s.list(pods), "the later list of x shows that b is gone")
	require.Empty(t, s.list(in("z")))

	s.storeList(in("y"), all, 30)
	require.Equal(t, "a@1", s.list(pods))
}

func TestFilteredListsOnlyAdd(t *testing.T) {
	chosen, err := labels.Parse("app in (b, c, d)")
	require.NoError(t, err)
	filter := NewSelector(chosen, fields.OneTermEqualSelector("metadata.namespace", "ns"))
	s := open(t, newDir())
	filtered := func() string { return describe(s.List(t.Context(), pods, filter)) }

	s.store(pods, "ns/a@1")
	s.store(pods, "ns/d@2")
	require.Equal(t, "error", filtered())
	s.storeList(pods, filter, 10, "ns/b@3")
	s.store(pods, "ns/c@11")
	s.store(pods, "elsewhere/c@12")
	require.Equal(t, "b@3 c@11", filtered())
	require.Equal(t, "a@1", s.get(in("ns"), "a"))
	require.Equal(t, "error", s.list(pods))

	s.storeList(pods, all, 15, "ns/a@1", "ns/b@3", "ns/c@11")
	s.remove(pods, "ns/b@16", filter)
	require.Equal(t, "c@11", filtered())
	require.Equal(t, "error", s.list(pods), "b may only have stopped matching")
}

func TestEventDuringAReplacement(t *testing.T) {
	for name, tc := range map[string]struct {
		defects                 []defect.Name
		get, list, afterRestart string
	}{
		"waits":     {nil, "edge@20", "edge@20 other@11", "edge@20"},
		"swallowed": {[]defect.Name{defect.SwallowWriteConflict}, "edge@20", "edge@10 other@11", "edge@10"},
		"dropped":   {[]defect.Name{defect.DropConflictingEvent}, "edge@10", "edge@10 other@11", "edge@10"},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, newDir(), tc.defects...)
			s.store(nodes, "edge@10")
			s.flush()
			held, release := make(chan struct{}), make(chan struct{})
			s.fs.before = func(op, name string) error {
				if op == "write" && filepath.Base(name) == "other" {
					close(held)
					<-release
				}
				return nil
			}
			s.storeList(nodes, all, 11, "edge@10", "other@11")
			<-held
			s.store(nodes, "edge@20")
			s.store(pods, "ns/a@21")
			require.Equal(t, "a@21", s.get(in("ns"), "a"), "other paths are not locked")
			close(release)

			require.Equal(t, tc.get, s.get(nodes, "edge"))
			require.Equal(t, tc.list, s.list(nodes))
			require.Equal(t, tc.afterRestart, s.restart().get(nodes, "edge"))
		})
	}
}

func TestAnAbsenceCountsOnlyAgainstWhatCameBeforeItsInquiry(t *testing.T) {
	for meanwhile, want := range map[string]string{"b@5": "", "a@5": "a@5"} {
		s := open(t, newDir())
		s.store(nodes, "a@1")
		q := s.Inquire(nodes, "a")
		s.store(nodes, meanwhile)
		q.Absent()
		q.Close()
		require.Equal(t, want, describe(s.Get(t.Context(), nodes, "a")))
		require.Equal(t, want, describe(s.restart().Get(t.Context(), nodes, "a")))
	}
}
