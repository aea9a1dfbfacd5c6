#!/bin/sh
# Fuzzes each reader for some seconds, under a memory cap. Needs `cargo install cargo-fuzz`.
set -eu
seconds=${1:-150}
cd "$(dirname "$0")/../.."
cp tests/fuzz/manifest.toml tests/fuzz/Cargo.toml
fuzz() {
  mkdir -p "tests/fuzz/corpus/$1"
  cp "$2"/*."$3" "tests/fuzz/corpus/$1"
  cargo fuzz run --fuzz-dir tests/fuzz --sanitizer none --codegen-units 16 "$1" -- \
    -max_total_time="$seconds" -rss_limit_mb=512 -timeout=10 -max_len=16384
}
fuzz review tests/data/reviews json
fuzz manifests tests/data/scenarios yaml
fuzz config src/config yaml
