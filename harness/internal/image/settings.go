package image

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/distribution/reference"
)

const (
	envMode      = "AFTERSHOCK_IMAGES"
	envNodeImage = "AFTERSHOCK_NODE_IMAGE"
	envVersion   = "AFTERSHOCK_KUBERNETES_VERSION"
	envCache     = "AFTERSHOCK_CACHE"
)

// mode says where images that exist both officially and as source come from.
type mode string

const (
	modeAuto        mode = "auto"
	modePull        mode = "pull"
	modeBuild       mode = "build"
	modePullOrBuild mode = "pull-or-build"
)

type settings struct {
	mode      mode
	nodeImage string // empty unless the user chose one
	version   string // of Kubernetes; empty unless the user chose one
	cache     string
}

var releasePattern = regexp.MustCompile(`^v1\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?$`)

// CheckSettings reports a bad value of one of the AFTERSHOCK_ variables that choose images.
func CheckSettings() error {
	_, err := readSettings()
	return err
}

func readSettings() (settings, error) {
	s := settings{mode: mode(os.Getenv(envMode)), nodeImage: os.Getenv(envNodeImage), cache: os.Getenv(envCache)}
	switch s.mode {
	case "":
		s.mode = modeAuto
	case modeAuto, modePull, modeBuild, modePullOrBuild:
	default:
		return s, fmt.Errorf("%s is %q: set it to auto, pull, build or pull-or-build", envMode, s.mode)
	}
	if s.nodeImage != "" {
		if _, err := reference.ParseAnyReference(s.nodeImage); err != nil {
			return s, fmt.Errorf("%s is %q: %w; name an image, such as kindest/node:v1.36.1", envNodeImage, s.nodeImage, err)
		}
	}
	if version := os.Getenv(envVersion); version != "" {
		s.version = "v" + strings.TrimPrefix(version, "v")
		if !releasePattern.MatchString(s.version) {
			return s, fmt.Errorf("%s is %q: name a whole release, such as %s", envVersion, version, kubernetesVersion)
		}
	}
	if s.cache == "" {
		dir, err := os.UserCacheDir()
		if err != nil {
			return s, fmt.Errorf("find a cache directory: %w; set %s to one", err, envCache)
		}
		s.cache = filepath.Join(dir, "aftershock")
	}
	// Builds run in other directories.
	var err error
	s.cache, err = filepath.Abs(s.cache)
	return s, err
}
