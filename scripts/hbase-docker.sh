#!/usr/bin/env bash
# Runs hbase.sh, with the same arguments, in a container: for machines without Java. Linted, but never run.
set -euo pipefail

scripts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/hfile/docker
mkdir -p "$cache"
image=$(docker build --quiet - <"$scripts/Dockerfile")

# Requests name files by path, so the project, the current folder and the temporary one keep their paths inside.
mounts=()
while read -r folder; do
  mounts+=(--volume "$folder:$folder")
done < <(printf '%s\n' "${scripts%/*}" "$PWD" "${TMPDIR:-/tmp}" | sort -u)

exec docker run --rm --init --interactive --user "$(id -u):$(id -g)" "${mounts[@]}" --workdir "$PWD" \
  --volume "$cache:/cache" --env XDG_CACHE_HOME=/cache --env MAVEN_OPTS=-Duser.home=/cache --env HFILE_JAVA_OPTS \
  "$image" "$scripts/hbase.sh" "$@"
