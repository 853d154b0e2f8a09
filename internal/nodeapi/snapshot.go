package nodeapi

import "context"

// A Snapshot holds the contents of each of a node's disks, in a form that only a supervisor reads.
type Snapshot map[string][]byte

// Snapshot returns what is synced on the disks. No rule sees it and no hold delays it.
func (c *Client) Snapshot(ctx context.Context) (Snapshot, error) {
	return call[Snapshot](ctx, c, RouteSnapshot, nil)
}

// Restore takes the disks back to a snapshot, and returns the paths that this changed. The application must have ended.
// As after PowerCut, the node is then of no use until its container has been killed and started again.
func (c *Client) Restore(ctx context.Context, snapshot Snapshot) ([]string, error) {
	return call[[]string](ctx, c, RouteRestore, snapshot)
}
