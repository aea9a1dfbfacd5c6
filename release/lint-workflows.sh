#!/usr/bin/env bash
# Runs actionlint on the workflows. If the PATH has none, a pinned one is installed under target/tools.
set -euo pipefail
# shellcheck source=release/common.sh
. "$(dirname "$0")/common.sh"
[ $# = 0 ] || die "usage: $0"
pinned=1.7.12
prefix=$PWD/target/tools/actionlint-$pinned

download() {
  local build sum
  case $(uname -sm) in
    "Linux x86_64") build=linux_amd64 sum=8aca8db96f1b94770f1b0d72b6dddcb1ebb8123cb3712530b08cc387b349a3d8 ;;
    "Linux aarch64") build=linux_arm64 sum=325e971b6ba9bfa504672e29be93c24981eeb1c07576d730e9f7c8805afff0c6 ;;
    *) die "no actionlint is pinned for $(uname -sm): put one on the PATH, or install micromamba" ;;
  esac
  need curl sha256sum
  make_scratch
  curl --fail --silent --show-error --location --retry 3 --output "$scratch/archive" \
    "https://github.com/rhysd/actionlint/releases/download/v$pinned/actionlint_${pinned}_$build.tar.gz"
  [ "$(sha256sum < "$scratch/archive")" = "$sum  -" ] || die "the download of actionlint has the wrong checksum"
  tar -xzf "$scratch/archive" -C "$scratch" actionlint
  install -D "$scratch/actionlint" "$prefix/bin/actionlint"
}

if ! actionlint=$(command -v actionlint); then
  actionlint=$prefix/bin/actionlint
  if [ ! -x "$actionlint" ]; then
    # micromamba refuses a folder that an interrupted run has left.
    rm -rf "$prefix"
    if command -v micromamba > /dev/null; then
      micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$prefix" "actionlint=$pinned"
    else
      download
    fi
  fi
fi
"$actionlint" .github/workflows/*.yaml
