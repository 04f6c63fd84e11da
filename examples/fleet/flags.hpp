// The command line.
#pragma once

#include "scenarios.hpp"

#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace fleet {

struct request {
    scenario what;
    setup numbers;
    std::vector<std::string> strategies{};
    std::uint64_t seed = 1;
    int seeds = 10;
    std::string format = "table";
};

// clang-format off
inline const std::map<std::string, double setup::*> numeric_flags{
    {"--processes", &setup::processes}, {"--workers", &setup::workers},
    {"--jobs", &setup::jobs}, {"--arrivals", &setup::arrivals},
    {"--duration", &setup::duration}, {"--posts", &setup::posts},
    {"--cost", &setup::cost}, {"--hides-cost", &setup::hides_cost},
    {"--round-trip", &setup::round_trip}, {"--work", &setup::work},
    {"--spread", &setup::spread}, {"--capacity", &setup::capacity},
    {"--rate", &setup::rate}, {"--burst", &setup::burst},
    {"--window", &setup::window}, {"--hints", &setup::hints},
    {"--rate-from", &setup::rate_from}, {"--random-404", &setup::random_404},
    {"--random-429", &setup::random_429}, {"--random-503", &setup::random_503},
    {"--random-hang", &setup::random_hang}, {"--random-from", &setup::random_from},
    {"--slow-failures", &setup::slow_failures}, {"--poisoned", &setup::poisoned},
    {"--poisoned-run", &setup::poisoned_run}, {"--stray", &setup::stray},
    {"--trouble", &setup::trouble}, {"--down", &setup::down},
    {"--down-hint", &setup::down_hint}, {"--hung", &setup::hung},
    {"--paused", &setup::paused}, {"--slowed", &setup::slowed},
    {"--style", &setup::style}, {"--requests", &setup::requests},
    {"--tokens", &setup::tokens}, {"--period", &setup::period},
    {"--phase", &setup::phase}, {"--left", &setup::left},
    {"--outsider", &setup::outsider}, {"--read-late", &setup::read_late},
    {"--hidden", &setup::hidden}, {"--says-none", &setup::says_none},
    {"--attempts", &setup::attempts}, {"--time-limit", &setup::time_limit},
    {"--timeout", &setup::timeout}, {"--base", &setup::base},
    {"--cap", &setup::cap}, {"--limit", &setup::limit},
};
// clang-format on

/// The flags that make this set-up of the scenario "plain".
inline std::string as_flags(const setup& numbers) {
    std::ostringstream text;
    text.precision(3);
    for (const auto& [flag, field] : numeric_flags) {
        if (numbers.*field != setup{}.*field) {
            text << ' ' << flag << ' ' << numbers.*field;
        }
    }
    return text.str();
}

inline std::string help() {
    std::string text = "usage: fleet --scenario NAME [--strategy A,B+C] [--seed 1] [--seeds 10]\n"
                       "             [--format table|csv|load] [--SIZE NUMBER]...\n\nscenarios:";
    for (const scenario& each : scenarios) {
        text.append(" ").append(each.name);
    }
    text +=
        "\npolicies:  none fixed linear exponential full equal decorrelated"
        "\nguards:    budget breaker pacer aws-quota aws-adaptive wait-at-zero\nsizes (see setup.hpp):";
    for (const auto& [flag, field] : numeric_flags) {
        text += ' ' + flag;
    }
    return text + '\n';
}

inline double number(const std::string& flag, const std::string& text, double least) {
    std::istringstream stream{text};
    double value = 0;
    if (!(stream >> value) || !stream.eof() || value < least || value > 1e7) {
        throw std::invalid_argument{flag + " needs a number from " + (least == 0 ? "0" : "1") +
                                    " to 10000000, not \"" + text + '"'};
    }
    return value;
}

inline request parse(const std::vector<std::string>& words) {
    std::map<std::string, std::string> given;
    for (std::size_t index = 0; index < words.size(); ++index) {
        const std::string& word = words[index];
        if (const std::size_t equals = word.find('='); equals != std::string::npos) {
            given[word.substr(0, equals)] = word.substr(equals + 1);
        } else if (++index < words.size()) {
            given[word] = words[index];
        } else {
            throw std::invalid_argument{word + " needs a value"};
        }
    }
    const auto* const found = std::ranges::find(scenarios, given["--scenario"], &scenario::name);
    if (found == scenarios.end()) {
        throw std::invalid_argument{"unknown scenario \"" + given["--scenario"] + "\"; see --help"};
    }
    request asked{*found, found->defaults};
    given.erase("--scenario");
    given.try_emplace("--strategy", found->strategies);
    for (const auto& [flag, value] : given) {
        if (flag == "--strategy") {
            for (const auto name : std::views::split(value, ',')) {
                asked.strategies.emplace_back(name.begin(), name.end());
            }
        } else if (flag == "--seed") {
            asked.seed = static_cast<std::uint64_t>(number(flag, value, 0));
        } else if (flag == "--seeds") {
            asked.seeds = static_cast<int>(number(flag, value, 1));
        } else if (flag == "--format" && (value == "table" || value == "csv" || value == "load")) {
            asked.format = value;
        } else if (numeric_flags.contains(flag) && !found->name.starts_with("random") &&
                   found->name != "harm") {
            asked.numbers.*numeric_flags.at(flag) =
                number(flag, value, flag == "--processes" || flag == "--burst" ? 1 : 0);
        } else {
            throw std::invalid_argument{
                std::string{"cannot use "}.append(flag).append(" ").append(value).append(
                    " here; see --help")};
        }
    }
    return asked;
}

} // namespace fleet
