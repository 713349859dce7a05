# shellcheck shell=bash disable=SC2016,SC2154
# A fleet of loopback servers with 50 ms of latency a request: all nine phases, with state kept.
need_conda node 'nodejs=24'
serve "$MCPVOUCH_INTEROP/node/bin/node" "$root/scripts/bench.d/slow_server.mjs"

# fleet_run PROFILES JOBS: one run, as it is too long to repeat. Prints ms and MiB.
fleet_run() {
  for n in $(seq "$1"); do
    printf '[profiles.s%d]\nendpoint = "http://127.0.0.1:%d/%d"\n' "$n" "$port" "$n"
  done >"$scratch/fleet.toml"
  /usr/bin/time --format '%e %M' --output "$scratch/fleet-time" "$MCPVOUCH" fleet --log-level error \
    --config "$scratch/fleet.toml" --state "$scratch/fleet-$1-$2" --jobs "$2" >/dev/null || return
  awk '{ print $1 * 1000, $2 / 1024 }' "$scratch/fleet-time"
}
each_of() { awk -v servers="$1" '{ print $1 / servers, $2 }' <<<"$2"; }

fleet_serial=$(fleet_run 10 1)
fleet_small=$(fleet_run 100 64)
fleet_large=$(fleet_run 1000 64)
row 'Fleet of 1,000, a server' '`--jobs 64`: ' "$(each_of 1000 "$fleet_large")" \
  '`--jobs 1`, over 10 servers: ' "$(each_of 10 "$fleet_serial")" 'at least 30×, under 300 MiB'
row 'Fleet of 100 and of 1,000' '' "$fleet_small" 'larger: ' "$fleet_large" 'about 10× at most'
