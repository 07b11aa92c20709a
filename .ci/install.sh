# shellcheck shell=bash
# Each function installs packages unless COMMAND is already on the PATH.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/hfile/tools

# need_apt COMMAND PACKAGE...
need_apt() {
  command -v "$1" >/dev/null && return
  local as_root=()
  [[ $EUID -eq 0 ]] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${@:2}" >/dev/null
}

# need_conda COMMAND SPEC...
need_conda() {
  PATH=$PATH:$tools/$1/bin
  command -v "$1" >/dev/null || micromamba create -qy -p "$tools/$1" -c conda-forge "${@:2}"
}

# need_pip COMMAND PACKAGE...
need_pip() {
  PATH=$PATH:$tools/python/bin
  command -v "$1" >/dev/null && return
  python3 -m venv "$tools/python"
  "$tools/python/bin/pip" install -q "${@:2}"
}

# need_cargo COMMAND CRATE
need_cargo() {
  # A debug build compiles several times sooner, and these tools only start other programs.
  command -v "$1" >/dev/null || cargo install -q --locked --debug "${@:2}"
}
