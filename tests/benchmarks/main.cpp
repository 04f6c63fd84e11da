// Times every measurement, or under callgrind counts its instructions.
#include "harness.hpp"

#include <valgrind/callgrind.h>

#include <algorithm>
#include <cstdio>
#include <regex>

namespace {

thread_local int failures_left = 0;

std::string name_of(const measurement& each) {
    return each.job + '|' + each.who + '|' + std::to_string(each.units) + '|';
}

void count_instructions(const measurement& each) {
    const int times = std::max(1, 1000 / each.units);
    each.repeat(times);
    const std::string label = name_of(each) + std::to_string(times);
    CALLGRIND_ZERO_STATS;
    each.repeat(times);
    CALLGRIND_DUMP_STATS_AT(label.c_str());
}

void register_timing(const measurement& each) {
    const auto timed = [&each](benchmark::State& state) {
        while (state.KeepRunningBatch(state.max_iterations)) {
            each.repeat(state.max_iterations);
        }
    };
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns it
    benchmark::RegisterBenchmark(name_of(each).c_str(), timed)
        ->UseRealTime()
        ->Threads(each.threads);
}

} // namespace

int operation() { return failures_left-- > 0 ? -1 : (failures_left = 0, 1); }
void fail_next(int times) { failures_left = times; }

int main(int argc, char** argv) {
    benchmark::Initialize(&argc, argv);
    for (const auto add : measurement_file::all()) {
        add();
    }
    const std::regex wanted{benchmark::GetBenchmarkFilter()};
    for (const measurement& each : measurements()) {
        if (RUNNING_ON_VALGRIND == 0) {
            register_timing(each);
        } else if (each.threads == 1 && std::regex_search(name_of(each), wanted)) {
            count_instructions(each);
        }
    }
    if (RUNNING_ON_VALGRIND == 0) {
        benchmark::RunSpecifiedBenchmarks();
    }
}
