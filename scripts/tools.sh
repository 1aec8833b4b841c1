# Functions that install pinned tools under the user's cache folder, and run things with them.

cache="${XDG_CACHE_HOME:-$HOME/.cache}"
RATTLER=py-rattler==0.30.0
PYTEST="pytest==9.2.0 pytest-xdist==3.9.0"
MOTO="moto[s3,dynamodb,ssm]==5.2.7 Flask==3.1.3 flask-cors==6.0.5"
TOY_PROVIDER="grpcio==1.86.1 msgpack==1.2.4"
ZIGBUILD="cargo-zigbuild==0.24.1 ziglang==0.15.2"
LINTERS="ruff==0.17.8 mypy==2.5.0 types-grpcio==1.85.0.20261028 msgpack-types==0.8.0"

# install_python_packages FOLDER REQUIREMENT...
install_python_packages() {
  venv=$1
  shift
  if [ "$(cat "$venv/installed" 2>/dev/null)" != "$*" ]; then
    python3 -m venv --clear "$venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
    echo "$*" >"$venv/installed"
  fi
}

target_folder() {
  cargo metadata --no-deps --format-version 1 |
    python3 -c 'import json, sys; print(json.load(sys.stdin)["target_directory"])'
}

# Sets SETTLE_BINARY to the debug build, unless it is set. Arguments go to `cargo build`.
build_settle() {
  if [ -z "${SETTLE_BINARY:-}" ]; then
    cargo build --locked "$@"
    SETTLE_BINARY=$(target_folder)/debug/settle
  fi
  export SETTLE_BINARY
}

# measure_operator MODULE [ARGUMENT...]
# Runs a module of benchmarks/ in the caller's folder, with the tests' tools and the release build, unless
# SETTLE_TEST_TOOLS and SETTLE_BINARY name others. `root` must be the project's root.
measure_operator() {
  if [ -z "${SETTLE_TEST_TOOLS:-}" ]; then
    tools="$cache/settle-test-tools"
    install_python_packages "$tools/venv" $RATTLER $PYTEST $MOTO $TOY_PROVIDER
    SETTLE_TEST_TOOLS=$(cd "$root" && "$tools/venv/bin/python" scripts/install_test_tools.py "$tools")
  fi
  if [ -z "${SETTLE_BINARY:-}" ]; then
    (cd "$root" && cargo build --release --locked --package settle-cli)
    SETTLE_BINARY=$(cd "$root" && target_folder)/release/settle
  fi
  export SETTLE_TEST_TOOLS SETTLE_BINARY
  PYTHONPATH=$root/tests:$root exec "$SETTLE_TEST_TOOLS/venv/bin/python" -B -P -m "$@"
}
