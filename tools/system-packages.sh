#!/bin/sh
# Usage: system-packages.sh build|test|lint|arm
# Installs the Debian packages that are missing for that job. Without root it prints the line to run.
# `make test` needs only those of `build`; those of `test` are for `make test-all`.
set -eu
missing=
new_services=

need() {
    package=$1
    shift
    "$@" >/dev/null 2>&1 </dev/null || missing="$missing $package"
}

need_daemon() {
    need "$1" command -v "$2"
    command -v "$2" >/dev/null || new_services="$new_services $1"
}

has_header() {
    echo "#include <$1>" | ${CC:-cc} -E -
}

has_library() {
    PATH=$PATH:/sbin ldconfig -p | grep -F "$1"
}

has_sanitisers() {
    test -e "$(clang -print-runtime-dir)/libclang_rt.fuzzer-$(uname -m).a"
}

# Debian starts and enables the daemons that it installs. The tests start their own.
stop_new_services() {
    for service in $new_services; do
        invoke-rc.d "$service" stop || true
        update-rc.d "$service" disable || true
    done >/dev/null 2>&1
}

need make make --version
need gcc cc --version
need libc6-dev has_header stdio.h
need g++ c++ --version
need python3 "${PYTHON:-python3}" --version
need ca-certificates test -d /etc/ssl/certs
if [ "$1" = lint ]; then
    need libcmocka-dev has_header cmocka.h
    need clang-format clang-format --version
    need clang-tidy clang-tidy --version
elif [ "$1" = arm ]; then
    need gcc-aarch64-linux-gnu command -v aarch64-linux-gnu-gcc
    need g++-aarch64-linux-gnu command -v aarch64-linux-gnu-g++
    need libc6-dev-arm64-cross test -e /usr/aarch64-linux-gnu/include/stdio.h
    need qemu-user command -v qemu-aarch64
elif [ "$1" = test ]; then
    need libcmocka-dev has_header cmocka.h
    need python3-venv "${PYTHON:-python3}" -c 'import ensurepip, venv'
    need lld ld.lld --version
    need mold ld.mold --version
    need xz-utils xz --version
    need clang clang --version
    need llvm command -v llvm-symbolizer
    need libclang-rt-dev has_sanitisers
    need libjemalloc2 has_library libjemalloc.so.2
    need 'libpython3.*-testsuite' /usr/bin/python3 -c 'import test.test_threading'
    need default-jre-headless command -v java
    need nodejs command -v node
    need groff-base command -v groff
    need lmod test -e /usr/share/lmod/lmod/init/bash
    for program in gdb jq perl pkg-config strace valgrind; do
        need $program command -v $program
    done
    # The Slurm tests need root. Without it they are skipped.
    if [ "$(id -u)" = 0 ]; then
        PATH=$PATH:/usr/sbin:/sbin
        need_daemon slurmctld slurmctld
        need_daemon slurmd slurmd
        need_daemon munge munged
        need slurm-client command -v srun
        need iproute2 command -v ip
    fi
fi
[ -n "$missing" ] || exit 0

if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get -qq update || true
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends $missing
    stop_new_services
    exit 0
fi
echo "Some packages are missing. On Debian or Ubuntu, run:" >&2
echo "    sudo apt-get install$missing" >&2
exit 1
