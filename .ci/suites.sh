# Sourced by the CI scripts.
cores=$(getconf _NPROCESSORS_ONLN)

stage() { printf '\n== %s (at %d s)\n' "$1" $SECONDS; }

# suites NAME COMPILER FLAGS SUITES [CMAKE ARGUMENTS...]: builds and runs those Catch2 suites in
# build/NAME, or every test if SUITES is empty.
suites() {
    cmake -S . -B "build/$1" -G Ninja -DAGAIN_BUILD_TESTS=ON -DCMAKE_CXX_COMPILER="$2" \
        -DCMAKE_CXX_FLAGS="$3" -DAGAIN_SUITES="$4" "${@:5}" >/dev/null
    cmake --build "build/$1" --parallel "$cores"
    ctest --test-dir "build/$1" --parallel "$cores" --output-on-failure --no-tests=error
}
