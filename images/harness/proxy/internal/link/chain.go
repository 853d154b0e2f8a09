package link

import (
	"fmt"
	"strings"
	"sync"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"
)

func init() {
	toxics.Register("gate", new(gate))
	toxics.Register("delay", new(delay))
	toxics.Register("throttle", new(throttle))
}

// chain is a link's toxics. They are installed once and read the link's
// conditions as they go, because toxiproxy can block or lose bytes when a toxic
// is added, updated or removed. So they are never interrupted either.
type chain struct {
	server *toxiproxy.ApiServer
	proxy  *toxiproxy.Proxy

	mu       sync.Mutex
	starting *flow
}

func newChain(name, listen, upstream string) (*chain, error) {
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	c := &chain{server: server, proxy: toxiproxy.NewProxy(server, name, listen, upstream)}
	for _, direction := range []string{"upstream", "downstream"} {
		// The first gate stops new bytes at once; the last stops those already on a slow link.
		for i, kind := range []string{"gate", "delay", "throttle", "gate"} {
			spec := fmt.Sprintf(`{"name": "%s-%d", "type": %q, "stream": %q}`, direction, i, kind, direction)
			added, err := c.proxy.Toxics.AddToxicJson(strings.NewReader(spec))
			if err != nil {
				return nil, fmt.Errorf("install the %s toxic: %w", kind, err)
			}
			added.Toxic.(interface{ bind(*chain) }).bind(c)
		}
	}
	return c, nil
}

func (c *chain) start(f *flow) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.starting = f
	c.proxy.Toxics.StartLink(c.server, fmt.Sprintf("%p", f), f, f, f.direction)
	c.starting = nil
}

// member makes a toxic part of a chain, and gives each of its stubs the flow that it serves.
type member struct{ chain *chain }

func (m *member) bind(c *chain) { m.chain = c }

// NewState is called by toxiproxy from within chain.start.
func (m *member) NewState() any { return m.chain.starting }
