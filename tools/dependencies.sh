# shellcheck shell=bash
# The functions by which ./dev installs what a command needs. On Debian 12 and 13 they use Debian's
# packages. Elsewhere, or with KEEL_TOOLCHAIN=conda, they use conda-forge's, inside this checkout.

: "${root:?./dev sets it to the checkout}"

# shellcheck disable=SC1091
release=$(. /etc/os-release && echo "$ID-${VERSION_ID:-}")
case $release in
  debian-12) toolchain=debian boost_package=libboost1.81-dev ;;
  debian-13) toolchain=debian boost_package=libboost-dev ;;
  *) toolchain=conda boost_package=libboost-dev ;;
esac
toolchain=${KEEL_TOOLCHAIN:-$toolchain}
if [[ ! $toolchain =~ ^(debian|conda)$ ]]; then
  echo "./dev: KEEL_TOOLCHAIN cannot be \"$toolchain\". Choose debian or conda." >&2
  exit 2
fi

build_packages=(g++ cmake ninja-build ccache pkgconf libabsl-dev "$boost_package" libcli11-dev
  libcurl4-openssl-dev libjs-chart.js libpugixml-dev
  libdeflate-dev libfmt-dev liblz4-dev libre2-dev libspdlog-dev libssl-dev libtomlplusplus-dev
  libyaml-cpp-dev libzstd-dev nlohmann-json3-dev prometheus-cpp-dev
  libgmock-dev libgtest-dev librapidcheck-dev libgrpc++-dev libprotobuf-dev
  protobuf-compiler protobuf-compiler-grpc)

install_packages() {
  if [[ $toolchain != debian ]]; then
    echo "./dev: this command also needs what these Debian packages hold: $*" >&2
    return
  fi

  local package missing=() as_root=()
  for package; do
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
      grep -x installed >/dev/null || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  ((EUID == 0)) || as_root=(sudo)
  echo "./dev: installing ${missing[*]}" >&2
  if ! "${as_root[@]}" apt-get update -qq >&2 ||
    ! "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -qq --no-install-recommends "${missing[@]}" >&2; then
    echo "./dev: cannot install packages. As root, run:" >&2
    echo "  apt-get install ${missing[*]}" >&2
    exit 1
  fi

  # Debian starts a service on installing it. Whatever needs etcd here runs one of its own.
  if [[ " ${missing[*]} " == *' etcd-server '* ]]; then
    "${as_root[@]}" invoke-rc.d etcd stop >&2
    "${as_root[@]}" update-rc.d etcd disable >&2
  fi
}

# install_from_conda FOLDER PACKAGE=VERSION... fills build/FOLDER, unless it has just these already.
install_from_conda() {
  local prefix=$root/build/$1 wanted="${*:2}"
  [[ -f $prefix/wanted && $(<"$prefix/wanted") == "$wanted" ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "./dev: this needs packages from conda-forge. Put micromamba on the path, and run it" \
      "again. It is a single file: https://mamba.readthedocs.io" >&2
    exit 1
  fi
  echo "./dev: installing packages from conda-forge in $prefix" >&2
  rm -rf "$prefix"
  mkdir -p "$root/build"
  micromamba create --yes --prefix "$prefix" --override-channels --channel conda-forge "${@:2}" \
    &>"$prefix.log" || { tail -n 20 "$prefix.log" >&2 && exit 1; }
  echo "$wanted" >"$prefix/wanted"
}

use_conda_toolchain() {
  local pins chart=$root/build/conda/share/chart.js
  mapfile -t pins < <(sed -n 's/^ *- \(.*=.*\)/\1/p' "$root/packaging/environment.yml")
  install_from_conda conda "${pins[@]}"
  export CONDA_PREFIX=$root/build/conda
  export PATH=$CONDA_PREFIX/bin:$PATH CMAKE_PREFIX_PATH=$CONDA_PREFIX
  export PKG_CONFIG_LIBDIR=$CONDA_PREFIX/lib/pkgconfig:$CONDA_PREFIX/share/pkgconfig

  # conda-forge lacks the library that draws the console's charts.
  if [[ ! -d $chart/node_modules/chart.js ]]; then
    install_from_conda node nodejs=24.16.0 # It conflicts with Boost, so it has its own folder.
    PATH=$root/build/node/bin:$PATH npm install --silent --no-save --prefix "$chart" \
      chart.js@3.9.1 >&2
  fi
  chart+=/node_modules/chart.js
  cmake_options+=("-DKEEL_CHART_JS=$chart/dist/chart.min.js"
    "-DKEEL_CHART_JS_LICENSE=$chart/LICENSE.md")
}

cmake_options=()

install_toolchain() {
  if [[ $toolchain == conda ]]; then
    use_conda_toolchain
  else
    install_packages "${build_packages[@]}"
  fi
}

# The toolchain from conda-forge has these already.
install_etcd() {
  [[ $toolchain == conda ]] || command -v etcd >/dev/null || install_packages etcd-server
}
install_test_tools() {
  [[ $toolchain == conda ]] || install_packages curl libfaketime make openssl
}

# The tests' S3 server, which Debian lacks. Version 4.18 holds back uploads for its first 20 s,
# which each test would wait for.
install_seaweedfs() {
  if command -v micromamba >/dev/null; then
    install_from_conda seaweedfs seaweedfs=4.09
  elif [[ ! -x $root/build/seaweedfs/bin/weed ]]; then
    echo "./dev: the RealS3 tests are left out, and the archive's benchmarks cannot run. Their" \
      "server comes from conda-forge, so put micromamba on the path to run them." >&2
    return 1
  fi
}

install_java() { install_packages default-jdk-headless maven; }

# Any Go from Debian's 1.19 on will do.
install_go() { command -v go >/dev/null || install_packages golang-go; }

# Node's own packages bring npm with them, and conflict with Debian's npm.
install_node() { command -v npm >/dev/null || install_packages nodejs npm; }

install_rust() {
  command -v clippy-driver >/dev/null || install_packages rustc rustfmt rust-clippy
  command -v cargo >/dev/null || install_packages cargo
}
