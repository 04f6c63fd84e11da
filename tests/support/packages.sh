# Sourced by the scripts that need Debian packages.

# Installs those of the named packages that are missing. Without apt, only names them.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "No apt here. If the build fails, install your system's equivalents of: $*"
        return
    fi
    local missing=() package sudo=()
    for package in "$@"; do
        dpkg-query -W -f='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing with apt: ${missing[*]}"
    case "${missing[*]}" in *nginx* | *redis-server*)
        echo "Debian starts nginx and Redis as services. The tests run their own, so you can disable those." ;;
    esac
    [ "$(id -u)" -eq 0 ] || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends ${apt_flags:-} "${missing[@]}"
}

# Debian 12's default Boost is too old.
boost_package=libboost-dev
if grep -qs bookworm /etc/os-release; then boost_package=libboost1.81-dev; fi

test_packages=(g++ cmake ninja-build git pkg-config catch2 libfmt-dev libsqlite3-dev
    libcurl4-openssl-dev libcpp-httplib-dev
    nlohmann-json3-dev nginx-light openssl
    libasio-dev "$boost_package" libhiredis-dev redis-server)
