package nodeapi

import (
	"context"
	"time"
)

// Ping succeeds once the supervisor listens.
func (c *Client) Ping(ctx context.Context) error {
	_, err := call[struct{}](ctx, c, RoutePing, nil)
	return err
}

// Boot writes the files and then mounts the disks, so a file on a disk counts as synced,
// and one in /run or /tmp is there again in every later boot.
// It is called once after each start or Restart, and before any call but Ping and Renew.
func (c *Client) Boot(ctx context.Context, files []Placed) (Info, error) {
	return call[Info](ctx, c, RouteBoot, files)
}

// Restart ends the boot, as killing the container and starting it again would, with no work for the engine.
// Later calls are answered by the next supervisor. A bare one cannot restart.
func (c *Client) Restart(ctx context.Context) error {
	defer c.Disconnect()
	_, err := call[struct{}](ctx, c, RouteRestart, nil)
	return err
}

// Renew, between Restart and Boot, removes all that the container has gained since it was made.
// It fails unless every other file is provably as it was.
func (c *Client) Renew(ctx context.Context) error {
	_, err := call[struct{}](ctx, c, RouteRenew, nil)
	return err
}

// Info describes the current boot.
func (c *Client) Info(ctx context.Context) (Info, error) {
	return call[Info](ctx, c, RouteInfo, nil)
}

// Start runs the application and returns its pid, or says why it could not be
// executed. When that process ends, its descendants are killed; nothing restarts it.
func (c *Client) Start(ctx context.Context, command Command) (int, error) {
	return call[int](ctx, c, RouteStart, command)
}

// Kill sends SIGKILL to the application and its descendants, and returns when
// they are gone. An operation held before its effect never lands. Rules stay in force.
func (c *Client) Kill(ctx context.Context) (Stopped, error) {
	return call[Stopped](ctx, c, RouteKill, nil)
}

// KillOne sends SIGKILL to one of the application's processes, and does not wait.
func (c *Client) KillOne(ctx context.Context, pid int) error {
	_, err := call[struct{}](ctx, c, RouteKillOne, pid)
	return err
}

// Shutdown sends SIGTERM, waking a paused application, does as Kill once grace
// has passed, and then syncs the disks. It releases no hold.
func (c *Client) Shutdown(ctx context.Context, grace time.Duration) (Stopped, error) {
	return call[Stopped](ctx, c, RouteShutdown, ShutdownRequest{Grace: grace})
}

// Pause stops every process and returns them once /proc shows that no thread can
// run. A process whose first thread is in a held operation shows D in place of T.
func (c *Client) Pause(ctx context.Context) ([]Process, error) {
	return call[[]Process](ctx, c, RoutePause, nil)
}

// Resume continues every process and returns them. With none, it does nothing.
func (c *Client) Resume(ctx context.Context) ([]Process, error) {
	return call[[]Process](ctx, c, RouteResume, nil)
}

// Processes lists the node's live processes by pid.
func (c *Client) Processes(ctx context.Context) ([]Process, error) {
	return call[[]Process](ctx, c, RouteProcesses, nil)
}

// ListFiles lists all that is below an absolute directory, on a disk or not,
// sorted by path. No rule sees it and no hold delays it.
func (c *Client) ListFiles(ctx context.Context, dir string) ([]File, error) {
	return call[[]File](ctx, c, RouteListFiles, dir)
}

// ReadFile returns what the application would read at an absolute path, up to
// 64 MiB. No rule sees it and no hold delays it.
func (c *Client) ReadFile(ctx context.Context, path string) ([]byte, error) {
	return call[[]byte](ctx, c, RouteReadFile, path)
}

// AddRule puts a rule in force, whether or not the application is running.
func (c *Client) AddRule(ctx context.Context, rule Rule) error {
	_, err := call[struct{}](ctx, c, RouteAddRule, rule)
	return err
}

// Release removes a rule, lets what it holds go on, and returns its final counts.
func (c *Client) Release(ctx context.Context, id string) (RuleStatus, error) {
	return call[RuleStatus](ctx, c, RouteRelease, id)
}

// Trace turns EventTraced on or off.
func (c *Client) Trace(ctx context.Context, on bool) error {
	_, err := call[struct{}](ctx, c, RouteTrace, on)
	return err
}

// Fill makes a disk (every disk, if empty) full until Free or the end of the
// boot: a write that needs space, or making a directory gives ENOSPC.
func (c *Client) Fill(ctx context.Context, disk string) error {
	_, err := call[struct{}](ctx, c, RouteFill, disk)
	return err
}

// Free undoes Fill, and returns how many operations were refused meanwhile.
func (c *Client) Free(ctx context.Context, disk string) (int, error) {
	return call[int](ctx, c, RouteFree, disk)
}

// Tamper damages files and returns those that it touched.
func (c *Client) Tamper(ctx context.Context, tamper Tamper) ([]DiskPath, error) {
	return call[[]DiskPath](ctx, c, RouteTamper, tamper)
}

// PowerCut freezes the disks, kills the application, and stores what survives.
// The seed decides where writes tear. The node is then of no use until its
// container has been killed and started again. It also works with no disk.
func (c *Client) PowerCut(ctx context.Context, keep Keep, seed uint64) (PowerCut, error) {
	return call[PowerCut](ctx, c, RoutePowerCut, PowerCutRequest{Keep: keep, Seed: seed})
}

// Watch asks for an EventRelied if the application relies on one of these files, which survived a power cut.
func (c *Client) Watch(ctx context.Context, paths []string) error {
	_, err := call[struct{}](ctx, c, RouteWatch, paths)
	return err
}

// SetClock moves the clock of an application that is, or will be, started with a movable one, until the boot ends.
// A skip fires its timers. If some process would not follow, nothing moves and the error is ErrClockBypassed.
func (c *Client) SetClock(ctx context.Context, to Clock) error {
	_, err := call[struct{}](ctx, c, RouteSetClock, to)
	return err
}
