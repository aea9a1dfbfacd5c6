#!/usr/bin/env bash
# Selects, for this clone, the Rust that Cargo.toml names. A runner's own Rust moves on, and brings new lints with it.
set -euo pipefail
# shellcheck source=release/common.sh
. "$(dirname "$0")/common.sh"
[ $# = 0 ] || die "usage: $0"
need rustup
toolchain=$(package_field rust-version)
[ -n "$toolchain" ] || die "Cargo.toml has no rust-version under [package]"
rustup toolchain install "$toolchain" --profile minimal --no-self-update
rustup override set "$toolchain"
