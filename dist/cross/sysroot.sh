#!/usr/bin/env bash
# Usage: sysroot.sh ARCH FOLDER PACKAGE...
# Unpacks Debian packages of another architecture, and those they depend on, into FOLDER. apt gets
# a state of its own, so this needs no root and the system learns of no foreign architecture.
set -euo pipefail

arch=$1
root=$2
shift 2

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state"/{lists,archives}/partial "$root"
touch "$state/status"
apt=(apt-get -qq -o "APT::Architecture=$arch" -o "APT::Architectures=$arch" -o "Dir::Cache=$state"
    -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "APT::Sandbox::User=$(id -un)"
    -o Debug::NoLocking=true)

# A source that lacks the architecture does no harm unless a package is then missing.
"${apt[@]}" update || true
"${apt[@]}" install -y --download-only --no-install-recommends "$@"
for package in "$state"/archives/*.deb; do
    dpkg-deb --extract "$package" "$root"
done
