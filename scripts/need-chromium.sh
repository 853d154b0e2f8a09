#!/bin/sh
# The tests of the report open it in a real browser. Install one where we may.
set -eu
for name in chromium chromium-browser google-chrome google-chrome-stable; do
	command -v "$name" >/dev/null && exit 0
done
[ -d "/Applications/Google Chrome.app" ] || [ -d /Applications/Chromium.app ] && exit 0
if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
	echo "installing chromium for the tests of the report"
	# A source that is out of reach need not be the one that has it.
	apt-get update -qq || true
	DEBIAN_FRONTEND=noninteractive exec apt-get install -qq -y --no-install-recommends chromium >/dev/null
fi
echo "the tests of the report need Chromium or Chrome: install one, or run make test-short" >&2
exit 1
