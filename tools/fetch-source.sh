#!/bin/sh
# Usage: fetch-source.sh FOLDER NAME VERSION SHA256 'FILE...' ARCHIVE...
#
# Puts some files of a dependency's source in FOLDER, from the first ARCHIVE that has them as they were pinned. An
# ARCHIVE is the URL of a tar file, or a path that starts with pool/, which is looked for on the mirrors that apt uses.
# Each FILE is a path below the archive's top folder.
#
# SHA256 is what `cat FILE... | sha256sum` prints. It covers the files and not the archive, because a distribution may
# repack a release, and a forge may compress it anew.
set -eu
folder=$1 name=$2 version=$3 checksum=$4 files=$5
shift 5

is_as_pinned() {
    # shellcheck disable=SC2086
    [ -d "$1" ] && [ "$(cd "$1" && cat $files 2>/dev/null | sha256sum)" = "$checksum  -" ]
}

urls_of() {
    case $1 in
    pool/*)
        # shellcheck disable=SC2016
        apt-get indextargets --no-release-info --format '$(REPO_URI)' 2>/dev/null |
            grep -E '/(debian|ubuntu|ubuntu-ports)/$' | sort -u | sed "s|\$|$1|"
        ;;
    *) echo "$1" ;;
    esac
}

# A bare Debian or Ubuntu has neither curl nor wget, and apt's own downloader knows of apt's proxy.
download() {
    for downloader in "curl -fsSL --connect-timeout 15 --max-time 300 --retry 2 -o" "wget -nv -T 15 -t 3 -O"; do
        command -v "${downloader%% *}" >/dev/null && $downloader "$2" "$1" && return
    done
    rm -f "$2"
    /usr/lib/apt/apt-helper -qq -o APT::Sandbox::User="$(id -un)" download-file "$1" "$2"
}

# A bare Debian or Ubuntu has no xz either, and apt can read such a file if its name says so.
decompress_for_tar() {
    case $1 in
    *.xz) xz --version >/dev/null 2>&1 || { mv "$2" "$2.xz" && /usr/lib/apt/apt-helper cat-file "$2.xz" >"$2"; } ;;
    esac
}

# Only the files that were asked for are written, so an archive that is not the pinned one can place nothing else.
unpack() {
    top=$(tar -tf "$1" | sed -n '1s|/.*||p')
    for file in $files; do
        mkdir -p "$(dirname "$2/$file")"
        tar -xOf "$1" "$top/$file" >"$2/$file" || return
    done
}

is_as_pinned "$folder" && exit
mkdir -p "$folder"
work=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$work"' EXIT
: >"$work/reasons"

for archive; do
    for url in $(urls_of "$archive"); do
        if ! download "$url" "$work/archive" 2>"$work/errors" >&2; then
            reason="the download failed: $(head -n 1 "$work/errors")"
        elif ! { decompress_for_tar "$url" "$work/archive" && unpack "$work/archive" "$work/source"; } 2>"$work/errors"; then
            reason="it can't be unpacked: $(head -n 1 "$work/errors")"
        elif ! is_as_pinned "$work/source"; then
            reason="its files do not have the pinned checksum"
        else
            cp -R "$work/source/." "$folder"
            exit
        fi
        echo "  $url: $reason" >>"$work/reasons"
    done
done

upper_name=$(echo "$name" | tr '[:lower:]' '[:upper:]')
echo "Could not fetch $name $version." >&2
cat "$work/reasons" >&2
echo "Get its source some other way, and run: make ${upper_name}_DIR=/path/to/$name" >&2
exit 1
