package cli

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/aftershock/aftershock/harness/internal/catalog"
	"github.com/aftershock/aftershock/harness/internal/explore"
	"github.com/aftershock/aftershock/harness/internal/runner"
	"github.com/aftershock/aftershock/harness/internal/suggest"
)

// commonFlags are shared by the commands that make or show runs.
type commonFlags struct {
	cluster, target, out string
	junit, markdown      string
	previous             string
	images, defects      []string
	json, keep           bool
	parallel             int
	tolerated            float64
}

var clusters = []string{runner.Kind, runner.Lite}

func (a *app) addTargetFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.flags.target, "target", "", "fill a suite's roles from this target `FILE`, or a built-in target")
	cmd.Flags().StringArrayVar(&a.flags.images, "image", nil, "run another image in a role, as `ROLE=REF`")
	complete(cmd, "target", cobra.ShellCompDirectiveDefault, slices.Sorted(maps.Keys(a.catalog.Targets())))
}

func (a *app) addOutputFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.flags.out, "out", "runs", "write runs and their index page under `DIR`")
	cmd.Flags().BoolVar(&a.flags.json, "json", false, "print one JSON object per run; all else goes to standard error")
	cmd.Flags().StringVar(&a.flags.junit, "junit", "", "write JUnit XML to `FILE`")
	cmd.Flags().StringVar(&a.flags.markdown, "markdown", "", "append a Markdown summary to `FILE`, such as $GITHUB_STEP_SUMMARY")
	cmd.PreRunE = a.checkOutputs
}

// addRunFlags adds the flags of every command that makes runs.
func (a *app) addRunFlags(cmd *cobra.Command) {
	a.addTargetFlags(cmd)
	a.addOutputFlags(cmd)
	cmd.Flags().StringVar(&a.flags.cluster, "cluster", runner.Kind, "the `KIND` of cluster: kind, or lite (the API server and etcd alone)")
	cmd.Flags().IntVar(&a.flags.parallel, "parallel", 0, "make up to `N` runs at once (default: from the engine's cores)")
	complete(cmd, "cluster", cobra.ShellCompDirectiveNoFileComp, clusters)
}

func (a *app) addDefectFlag(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&a.flags.defects, "defect", nil, "turn on the defect `NAME`; may be repeated")
	complete(cmd, "defect", cobra.ShellCompDirectiveNoFileComp, defectsOf(a.catalog.Subjects...))
}

func (a *app) addToleranceFlag(cmd *cobra.Command) {
	cmd.Flags().Float64Var(&a.flags.tolerated, "max-inconclusive", 0, "exit with 0 if at most this `PERCENT` of the runs were inconclusive")
}

func (a *app) checkTolerance() error {
	if percent := a.flags.tolerated; percent >= 0 && percent <= 100 {
		return nil
	}
	return fmt.Errorf("--max-inconclusive %v: give a percentage from 0 to 100", a.flags.tolerated)
}

var shardPattern = regexp.MustCompile(`^(\d{1,5})/(\d{1,5})$`)

func parseShard(text string) (shard, shards int, err error) {
	if m := shardPattern.FindStringSubmatch(text); m != nil {
		shard, _ = strconv.Atoi(m[1])
		shards, _ = strconv.Atoi(m[2])
	}
	if shard < 1 || shard > shards || shards > explore.MaxShards {
		return 0, 0, fmt.Errorf("--shard %q: write it as I/N with I from 1 to N, such as 2/3", text)
	}
	return shard, shards, nil
}

func complete(cmd *cobra.Command, flag string, directive cobra.ShellCompDirective, choices []string) {
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, directive))
}

func (a *app) completeFixtures() cobra.CompletionFunc {
	return cobra.FixedCompletions(a.catalog.FixtureNames(), cobra.ShellCompDirectiveDefault)
}

// applyFlags checks the common flags and applies --target and --image. It returns
// the suites in play: the target's, or else all.
func (a *app) applyFlags() ([]*catalog.Subject, error) {
	if a.flags.cluster != "" && !slices.Contains(clusters, a.flags.cluster) {
		return nil, fmt.Errorf("--cluster: %w", suggest.Unknown("cluster", a.flags.cluster, clusters))
	}
	if a.flags.parallel < 0 {
		return nil, errors.New("--parallel cannot be negative; give 1 or more, or leave it out")
	}
	subjects := a.catalog.Subjects
	if a.flags.target != "" {
		subject, err := a.catalog.UseTarget(a.flags.target)
		if err != nil {
			return nil, err
		}
		subjects = []*catalog.Subject{subject}
	}
	for _, arg := range a.flags.images {
		if err := a.catalog.UseImage(arg, subjects); err != nil {
			return nil, err
		}
	}
	return subjects, nil
}

// checkImagesUsed refuses an --image that none of the suites would run, for they would pass without it.
func (a *app) checkImagesUsed(subjects ...*catalog.Subject) error {
	for _, arg := range a.flags.images {
		if !slices.ContainsFunc(subjects, func(s *catalog.Subject) bool { return slices.Contains(s.Images, arg) }) {
			return fmt.Errorf("--image %s: that role is of another suite; leave it out, or run that suite", arg)
		}
	}
	return nil
}

func defectsOf(subjects ...*catalog.Subject) []string {
	var names []string
	for _, s := range subjects {
		names = append(names, s.Vocabulary().Defects...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// checkDefects refuses a --defect that none of the suites has.
func (a *app) checkDefects(subjects ...*catalog.Subject) error {
	known := defectsOf(subjects...)
	var errs []error
	for _, name := range a.flags.defects {
		if !slices.Contains(known, name) {
			errs = append(errs, fmt.Errorf("--defect: %w", suggest.Unknown("defect", name, known)))
		}
	}
	return errors.Join(errs...)
}

// defectsFor returns those of --defect that belong to a suite, as one command may run several.
func (a *app) defectsFor(s *catalog.Subject) []string {
	return slices.DeleteFunc(defectsOf(s), func(name string) bool { return !slices.Contains(a.flags.defects, name) })
}

// again returns a command, fit to paste into a shell, that runs a fixture as this command does.
func (a *app) again(path string, defects []string) string {
	if path[0] == '-' {
		path = "./" + path
	}
	words := []string{a.program, "run", path}
	for _, d := range defects {
		words = append(words, "--defect", d)
	}
	if a.flags.cluster != runner.Kind {
		words = append(words, "--cluster", a.flags.cluster)
	}
	return shellescape.QuoteCommand(append(words, a.catalog.Flags...))
}

// load applies the common flags and reads the named fixtures, or with no name the built-in ones.
func (a *app) load(args []string) ([]catalog.Fixture, error) {
	subjects, err := a.applyFlags()
	if err != nil {
		return nil, err
	}
	if len(args) == 0 {
		return a.catalog.BuiltIn(subjects...)
	}
	fixtures, err := a.catalog.Load(args...)
	if err != nil {
		return nil, err
	}
	var used []*catalog.Subject
	for _, f := range fixtures {
		used = append(used, f.Subject)
	}
	return fixtures, a.checkImagesUsed(used...)
}
