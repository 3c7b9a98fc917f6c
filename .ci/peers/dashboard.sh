#!/usr/bin/env bash
# The dashboard in Chromium, its scripts and style under Biome and TypeScript, and the API's document under a validator.
source "$(dirname "$0")/../install.sh"
debian chromium chromium-driver
conda_forge dashboard biome typescript
python_packages openapi-spec-validator

biome lint --error-on-warnings aggregator/web/src/dashboard
tsc --noEmit --strict --allowJs --checkJs --target es2022 --moduleDetection force aggregator/web/src/dashboard/assets/*.js
peer_tests reading::
