# Sourced, from the project's root, by the scripts that need Debian packages.

update_package_lists() {
    [ -z "${lists_are_fresh:-}" ] || return 0
    as_root apt-get update -qq
    lists_are_fresh=yes
}

as_root() { if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi; }

# Installs those of the named packages that are missing. Without apt, only names them.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "No apt here. If the build fails, install your system's equivalents of: $*"
        return
    fi
    local missing=() package
    for package in "$@"; do
        dpkg-query -W -f='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing with apt: ${missing[*]}"
    update_package_lists
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends ${apt_flags:-} "${missing[@]}"
}

# Puts nginx and Redis on the PATH. Installing their packages would start them as system services,
# so they are only unpacked, under build/servers.
need_servers() {
    local root=$PWD/build/servers
    export PATH=$root/usr/sbin:$root/usr/bin:$PATH:/usr/sbin
    if command -v nginx >/dev/null && command -v redis-server >/dev/null; then
        return
    elif ! command -v apt-get >/dev/null; then
        echo "No apt here. The tests need nginx and redis-server on the PATH."
        return
    fi
    need_packages libatomic1 libjemalloc2 liblzf1 libpcre2-8-0 libsystemd0
    update_package_lists
    mkdir -p "$root"
    (cd "$root" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" nginx redis-server redis-tools)
    for archive in "$root"/*.deb; do
        dpkg-deb --extract "$archive" "$root"
        rm "$archive"
    done
}

# Debian 12's default Boost is too old.
boost_package=libboost-dev
if grep -qs bookworm /etc/os-release; then boost_package=libboost1.81-dev; fi

test_packages=(g++ cmake ninja-build git pkg-config catch2 libfmt-dev libsqlite3-dev
    libcurl4-openssl-dev libcpp-httplib-dev nlohmann-json3-dev openssl universal-ctags
    libasio-dev "$boost_package" libhiredis-dev libuv1-dev)
service_packages=(libgrpc++-dev libpq-dev prometheus-cpp-dev)
