# shellcheck shell=bash
# Sourced by the project's scripts: paths, and installers that do nothing when nothing is missing.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build_dir=${MORTISE_BUILD_DIR:-build}
[[ $build_dir == /* ]] || build_dir=$root/$build_dir
venv=$root/build/venv

# ensure_packages PACKAGE...: installs the Debian packages that are missing.
ensure_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This system is not Debian; it needs its own equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  # One unreachable third-party source fails the update, yet the install can still succeed.
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# ensure_venv REQUIREMENTS_FILE...: installs Python packages into $venv.
ensure_venv() {
  if [[ ! -x $venv/bin/pip ]]; then
    ensure_packages python3 python3-venv
    python3 -m venv "$venv"
  fi
  local requirements stamp
  for requirements in "$@"; do
    stamp=$venv/installed-$(sha256sum <"$requirements" | cut -c1-16)
    [[ -e $stamp ]] && continue
    "$venv/bin/pip" install --quiet --requirement "$requirements" >&2
    touch "$stamp"
  done
}

# ensure_go: puts Go on PATH. Debian 12's is too old for go-control-plane, so it is conda-forge's.
ensure_go() {
  PATH=$PATH:$root/build/go/bin
  command -v go >/dev/null && return
  if ! command -v micromamba >/dev/null; then
    echo "Install Go 1.26 or later, or micromamba to have it installed in build/go." >&2
    return 1
  fi
  micromamba create --quiet --yes --prefix "$root/build/go" --channel conda-forge 'go-nocgo>=1.26' >&2
}

# ensure_go_tool DIRECTORY NAME: builds a Go module as build/tools/NAME, if it has changed.
ensure_go_tool() {
  ensure_go
  go -C "$root/$1" build -buildvcs=false -o "$root/build/tools/$2" .
}
