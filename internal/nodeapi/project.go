package nodeapi

import "context"

// A Projection is all that a directory is to show.
type Projection struct {
	// Dir is absolute, and on no disk.
	Dir string `json:"dir"`
	// Files are by their relative paths.
	Files map[string][]byte `json:"files"`
}

// Project replaces a directory's files at one stroke, as a kubelet does those of a Secret. They last until the boot ends.
func (c *Client) Project(ctx context.Context, p Projection) error {
	_, err := call[struct{}](ctx, c, RouteProject, p)
	return err
}
