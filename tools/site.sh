#!/usr/bin/env bash
# Builds the manual as a site with search in build/site, and checks its links. The site needs no server and no network.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"
from_conda_forge site mdbook=0.5.2 lychee=0.23.0
"$tools/site/bin/mdbook" build
"$tools/site/bin/lychee" --offline --include-fragments --no-progress --root-dir "$PWD/build/site" 'build/site/*.html'
echo "Open build/site/index.html"
