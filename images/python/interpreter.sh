#!/bin/sh
# Stands in for the image's Python before uv. It describes itself, and can run no package's code.
[ "$1" = -I ] && read -r description <"$0.json" && printf '%s\n' "$description"
