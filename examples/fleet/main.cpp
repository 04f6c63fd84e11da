// Simulates a fleet of retrying clients in virtual time, on the real retry_state and guards.
// Build: c++ -std=c++20 -O2 -Iinclude examples/fleet/main.cpp -o fleet
// Run `fleet --help` for the flags.
#include "flags.hpp"
#include "harm.hpp"

#include <cstdio>
#include <iostream>
#include <numeric>

namespace fleet { namespace {

/// Markdown, or CSV.
void print_row(const request& asked, const std::vector<std::string>& cells) {
    for (std::size_t column = 0; column < cells.size(); ++column) {
        if (asked.format == "table") {
            std::printf(column == 0 ? "| %-20s |" : " %9s |", cells[column].c_str());
        } else {
            std::printf(column == 0 ? "%s" : ",%s", cells[column].c_str());
        }
    }
    std::printf("\n");
}

void print_header(const request& asked, const std::vector<std::string>& names) {
    print_row(asked, names);
    if (asked.format == "table") {
        print_row(asked, std::vector<std::string>(names.size(), "---"));
    }
}

std::string fixed(double value, int decimals) {
    std::array<char, 64> text{};
    std::snprintf(text.data(), text.size(), "%.*f", decimals, value);
    return text.data();
}

measures run(const request& asked, const setup& numbers, const std::string& strategy, int offset) {
    simulation once{numbers, strategy, asked.seed + static_cast<std::uint64_t>(offset)};
    return asked.what.run(once);
}

void print_means(const request& asked) {
    print_header(asked, {"strategy", "calls", "wasted", "seconds", "success %", "calls/req",
                         "peak/s", "p50 s", "p99 s"});
    constexpr std::array decimals{0, 0, 2, 3, 3, 0, 2, 2};
    for (const std::string& strategy : asked.strategies) {
        std::array<double, decimals.size()> sums{};
        for (int offset = 0; offset < asked.seeds; ++offset) {
            const measures seen = run(asked, asked.numbers, strategy, offset);
            const double requests = std::max(static_cast<double>(seen.calls.size()), 1.0);
            const std::array values{seen.attempts,
                                    seen.wasted(),
                                    seen.seconds,
                                    100 - seen.lost(),
                                    seen.attempts / requests,
                                    seen.peak_rate(),
                                    seen.latency(0.5),
                                    seen.latency(0.99)};
            std::ranges::transform(sums, values, sums.begin(), std::plus{});
        }
        std::vector<std::string> cells{strategy};
        for (std::size_t column = 0; column < sums.size(); ++column) {
            cells.push_back(fixed(sums[column] / asked.seeds, decimals[column]));
        }
        print_row(asked, cells);
    }
}

/// Calls a second at the server, in each second of one run.
void print_load(const request& asked) {
    print_header(asked, {"strategy", "second", "calls"});
    for (const std::string& strategy : asked.strategies) {
        const std::vector<double> tenths = run(asked, asked.numbers, strategy, 0).load;
        std::vector<double> seconds(tenths.size() / 10 + 1);
        for (std::size_t tenth = 0; tenth < tenths.size(); ++tenth) {
            seconds[tenth / 10] += tenths[tenth] / 10;
        }
        for (std::size_t second = 0; second < seconds.size(); ++second) {
            print_row(asked, {strategy, std::to_string(second), fixed(seconds[second], 0)});
        }
    }
}

/// Each seed draws a set-up of its own. Ratios are to the first strategy.
void print_random(const request& asked) {
    print_header(asked, {"strategy", "quantile", "x fewer", "x time"});
    std::vector<measures> first;
    for (const std::string& strategy : asked.strategies) {
        std::vector<double> fewer;
        std::vector<double> time;
        for (int offset = 0; offset < asked.seeds; ++offset) {
            const measures seen =
                run(asked, random_batch(asked.seed + static_cast<std::uint64_t>(offset)), strategy,
                    offset);
            if (&strategy == &asked.strategies.front()) {
                first.push_back(seen);
            } else {
                fewer.push_back(first[fewer.size()].wasted() / std::max(seen.wasted(), 1.0));
                time.push_back(seen.seconds / first[time.size()].seconds);
            }
        }
        for (const double share : {0.0, 0.1, 0.5, 0.9, 1.0}) {
            if (!time.empty()) {
                print_row(asked, {strategy, fixed(share, 1), fixed(quantile(fewer, share), 2),
                                  fixed(quantile(time, share), 2)});
            }
        }
    }
}

/// Each seed draws a set-up of its own.
void print_random_quota(const request& asked) {
    print_header(asked, {"strategy", "quantile", "wasted %", "x least", "lost %"});
    for (const std::string& strategy : asked.strategies) {
        std::array<std::vector<double>, 3> columns;
        for (int offset = 0; offset < asked.seeds; ++offset) {
            const std::uint64_t seed = asked.seed + static_cast<std::uint64_t>(offset);
            const measures seen = run(asked, random_quota(seed), strategy, offset);
            columns[0].push_back(100 * seen.wasted() / static_cast<double>(seen.calls.size()));
            columns[1].push_back(seen.seconds / least_time(random_quota(seed), seed));
            columns[2].push_back(seen.lost());
        }
        for (const double share : {-1.0, 0.5, 0.9, 1.0}) {
            std::vector<std::string> cells{strategy, share < 0 ? "mean" : fixed(share, 1)};
            for (const std::vector<double>& each : columns) {
                cells.push_back(fixed(share < 0
                                          ? std::reduce(each.begin(), each.end()) / asked.seeds
                                          : quantile(each, share),
                                      3));
            }
            print_row(asked, cells);
        }
    }
}

/// Each seed draws a situation of its own. Prints the worst, with the flags that repeat them.
void print_harm(const request& asked) {
    std::vector<std::pair<harm, std::uint64_t>> found;
    for (int offset = 0; offset < asked.seeds; ++offset) {
        const std::uint64_t seed = asked.seed + static_cast<std::uint64_t>(offset);
        found.emplace_back(harm{random_situation(seed), seed}, seed);
    }
    for (const auto measure : {&harm::more_lost, &harm::slowdown}) {
        std::ranges::sort(found, std::greater{},
                          [&](const auto& each) { return (each.first.*measure)(); });
        for (const auto& [seen, seed] : found | std::views::take(10)) {
            const situation drawn = random_situation(seed);
            std::cout << "lost " << fixed(seen.lost[0], 1) << "% -> " << fixed(seen.lost[1], 1)
                      << "%, " << fixed(seen.seconds[0], 1) << " s -> " << fixed(seen.seconds[1], 1)
                      << " s: --seed " << seed << " --strategy " << drawn.guards
                      << as_flags(drawn.numbers) << '\n';
        }
        std::cout << '\n';
    }
    const auto count = [&](const auto& counted) {
        return std::ranges::count_if(found | std::views::keys, counted);
    };
    std::cout << "Of " << found.size() << ": "
              << count([](const harm& each) { return each.more_lost() > 10; })
              << " lose 10 points more, "
              << count([](const harm& each) { return each.slowdown() > 3; })
              << " are 3 times slower, " << count([](const harm& each) { return each.saved > 10; })
              << " lose 10 points fewer\n";
}

}} // namespace fleet

int main(int argc, char** argv) try {
    if (argc < 2 || std::string_view{argv[1]} == "--help") {
        std::cout << fleet::help();
        return 0;
    }
    const fleet::request asked = fleet::parse({argv + 1, argv + argc});
    if (asked.what.name == "random") {
        fleet::print_random(asked);
    } else if (asked.what.name == "random-quota") {
        fleet::print_random_quota(asked);
    } else if (asked.what.name == "harm") {
        fleet::print_harm(asked);
    } else if (asked.format == "load") {
        fleet::print_load(asked);
    } else {
        fleet::print_means(asked);
    }
} catch (const std::exception& error) {
    std::cerr << "fleet: " << error.what() << '\n';
    return 2;
}
