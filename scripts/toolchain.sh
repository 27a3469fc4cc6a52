# Sourced by ./run, which sets $root. Provides the toolchain and `build`.
# Everything here writes to stderr, which leaves stdout to --json.

fail() {
  echo "run: $1" >&2
  exit 2
}

# install_environment FILE PREFIX BUILD_FOLDER
# Installs FILE into PREFIX, unless that is up to date, and has BUILD_FOLDER
# configured afresh. Returns 1 if there is no conda tool to do it with.
install_environment() {
  local file=$1 prefix=$2 installer
  # The path is part of the stamp because an environment cannot be moved.
  local stamp=$prefix/attune-stamp wanted="$prefix $(<"$file")"
  if [[ -f $stamp && $(<"$stamp") == "$wanted" ]]; then return 0; fi
  installer=$(type -P micromamba mamba conda | head -n 1) || true
  [[ -n $installer ]] || return 1
  echo "Installing ${file#"$root/"} into $prefix" >&2
  rm -rf "$prefix" "$3/CMakeCache.txt"
  # Strict priority keeps the user's own channels from mixing in.
  CONDA_CHANNEL_PRIORITY=strict CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
    "$installer" env create --quiet --prefix "$prefix" --file "$file" >&2 ||
    fail "could not install $file"
  printf '%s' "$wanted" >"$stamp"
}

# Installs environment.yml into .env/. With no conda tool, the system's compiler
# and CMake serve.
install_toolchain() {
  local prefix=$root/.env
  if ! install_environment "$root/environment.yml" "$prefix" "$root/build"; then
    type -P cmake >/dev/null ||
      fail "install micromamba, mamba or conda; or CMake 4.4 and GCC 16"
    return
  fi
  export PATH=$prefix/bin:$PATH
  export CMAKE_PREFIX_PATH=$prefix${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
  export CMAKE_GENERATOR=Ninja
  export CXX=${CXX:-$prefix/bin/g++}
}

# configure FOLDER [CMAKE_OPTIONS]
configure() {
  local folder=$1 stamp=$1/attune-stamp wanted="$* ${CXX:-} ${CXXFLAGS:-}"
  # CMake reads CXX and CXXFLAGS only into a fresh cache.
  if [[ ! -f $folder/CMakeCache.txt || ! -f $stamp || $(<"$stamp") != "$wanted" ]]; then
    rm -f "$stamp"
    cmake --fresh --log-level=WARNING -S "$root" -B "$folder" "${@:2}" >&2
    printf '%s' "$wanted" >"$stamp"
  fi
}

# build FOLDER TARGET [CMAKE_OPTIONS]
build() {
  configure "$1" "${@:3}"
  cmake --build "$1" --target "$2" --parallel "$(getconf _NPROCESSORS_ONLN)" |
    sed -u '/^ninja: no work to do/d' >&2
}

install_toolchain
