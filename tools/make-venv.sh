#!/bin/sh
# Usage: make-venv.sh PYTHON FOLDER REQUIREMENTS
# Installs the requirements in a virtual environment, which it makes if there is none that works. It needs no root.
set -eu
python=$1 folder=$2 requirements=$3

succeeds() {
    "$@" >/dev/null 2>&1
}

# Debian and Ubuntu ship Python without ensurepip. Their wheel of pip can be fetched by anyone, and installs itself.
pip_from_apt() (
    cd "$folder" && apt-get -qq download python3-pip-whl && dpkg-deb -x python3-pip-whl_*.deb unpacked || exit
    set -- unpacked/usr/share/python-wheels/pip-*.whl
    bin/python "$1/pip" install --quiet --no-index "$1" && rm -r unpacked python3-pip-whl_*.deb
)

add_pip() {
    if succeeds "$python" -c 'import ensurepip'; then
        "$folder/bin/python" -m ensurepip >/dev/null
    else
        succeeds "$python" -m pip --python "$folder/bin/python" install pip || succeeds pip_from_apt
    fi
}

if ! succeeds "$folder/bin/python" -m pip --version; then
    if ! succeeds "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
        echo "This needs Python 3.11 or later, and \"$python\" is not that. Name one, as in: make PYTHON=python3.12" >&2
        exit 1
    fi
    "$python" -m venv --clear --without-pip "$folder"
    if ! add_pip; then
        echo "\"$python\" has no ensurepip, and pip could not be fetched. Install python3-venv, or set PYTHON." >&2
        exit 1
    fi
fi
"$folder/bin/python" -m pip install --quiet --disable-pip-version-check -r "$requirements"
