#!/usr/bin/env bash
# Opens the HTML report in Chromium, and exports in DevTools' parser. It needs a finished build, and
# installs the browser, Node.js and the npm packages if they are missing.
set -euo pipefail
cd "$(dirname "$0")"

command -v "${CHROMIUM:-chromium}" >/dev/null || ../../dev install chromium
command -v node >/dev/null || ../../dev install nodejs
command -v npm >/dev/null || ../../dev install npm
npm install --no-package-lock --no-audit --no-fund --ignore-scripts
timeout 900 node --test ./*.test.js
