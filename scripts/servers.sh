# shellcheck shell=bash
# What the checks against real servers share: a scratch folder, free ports, and servers that end with the script.

scratch=$(mktemp -d)
servers=()
trap 'kill -9 "${servers[@]}" 2>/dev/null || true; rm -rf "$scratch"' EXIT

# free_ports NAME...: sets each variable to a different free port.
free_ports() {
  read -r "$@" < <(python3 -c "
import socket
held = [socket.create_server(('127.0.0.1', 0)) for _ in range($#)]
print(*(server.getsockname()[1] for server in held))")
}

# start NAME COMMAND...: runs a server, with its log in $scratch/NAME.log.
start() {
  "${@:2}" >"$scratch/$1.log" 2>&1 </dev/null &
  servers+=($!)
  disown
}

# eventually COMMAND...: repeats it until it succeeds, for up to two minutes.
eventually() {
  local deadline=$((SECONDS + 120))
  until "$@" >"$scratch/attempt.log" 2>&1; do
    ((SECONDS < deadline)) || { tail -n 20 "$scratch"/*.log >&2 && return 1; }
    sleep 0.5
  done
}
