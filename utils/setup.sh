# shellcheck shell=bash
# What the scripts in utils/ share. They set `root` to the top of the source tree.
: "${root:?}"
llvm=${GABBRO_LLVM_DIR:-/usr/lib/llvm-22}
build=${GABBRO_BUILD_DIR:-$root/build}
[[ $build == /* ]] || build=$PWD/$build
build=${build%/}

# Relative paths let a second build folder reuse the first one's C++ objects, which are slow.
export CCACHE_BASEDIR=$root

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

has_program() { command -v "$1" >/dev/null; }
has_llvm() { [[ -e $llvm/$1 ]]; }
has_library() { compgen -G "/usr/lib/*/$1" >/dev/null; }
has_python() { python3 -c "import $1" 2>/dev/null; }
has_header() {
  local folders folder
  IFS=: read -ra folders <<<"/usr/include:/usr/local/include:${CPATH:-}"
  for folder in "${folders[@]}"; do
    [[ -e $folder/$1 ]] && return
  done
  return 1
}

# Sets `missing` to the packages of the given groups that are not there.
find_missing() {
  local group package kind probe
  missing=()
  while read -r group package kind probe; do
    if [[ -n $group && " $* " == *" $group "* ]] && ! "has_$kind" "$probe"; then
      missing+=("$package")
    fi
  done <"$root/utils/packages.txt"
}

# Installs `missing`, or sets `obstacle` to why not.
run_apt() {
  local as_root=() ask=(-n)
  [[ -t 0 ]] && ask=()
  obstacle="this machine has no apt-get"
  has_program apt-get || return 1
  if [[ $(id -u) != 0 ]]; then
    obstacle="installing takes root or sudo"
    has_program sudo && sudo "${ask[@]}" true 2>/dev/null || return 1
    as_root=(sudo)
  fi
  step "Installing ${missing[*]}"
  obstacle="apt-get could not install them"
  # One source that is out of reach fails the update, though the others may have all we need.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null || return 1
  obstacle="their files are not where Gabbro looks"
}

# Installs what the given groups of packages.txt lack, or says what to install and fails.
install_packages() {
  find_missing "$@"
  if ((${#missing[@]})) && run_apt; then
    find_missing "$@"
  fi
  ((${#missing[@]})) || return 0
  printf '%s\n' "${0##*/}: packages are missing, and $obstacle. On Debian 12, run as root:" \
    "" "  apt-get install ${missing[*]}" "" \
    "Elsewhere, install what matches them. GABBRO_LLVM_DIR names the prefix of an LLVM, MLIR, Clang" \
    "and LLD 22 install; it is now $llvm." >&2
  return 1
}

# configure FOLDER [CMAKE_FLAG]...
configure() {
  cmake --log-level=WARNING -GNinja -S "$root" -B "$1" -DGABBRO_LLVM_DIR="$llvm" \
    -DCMAKE_C_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_COMPILER_LAUNCHER=ccache "${@:2}"
}

# For a script without flags: prints the comment at its top for --help, and refuses anything else.
take_no_arguments() {
  (($#)) || return 0
  if [[ $1 == -h || $1 == --help ]]; then
    sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
    exit 0
  fi
  echo "${0##*/}: unexpected argument '$1'; see --help" >&2
  exit 2
}
