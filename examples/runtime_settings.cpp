// Chooses the policy and limits at run time, and reports a wrong setting before any call is made.
// Build: c++ -std=c++20 -Iinclude runtime_settings.cpp -o runtime_settings
// Usage: runtime_settings [policy=fixed|linear|exponential|full_jitter] [base=SECONDS]
//                         [cap=SECONDS] [attempts=N] [time_limit=SECONDS]
#include <again/retrier.hpp>

#include <iostream>
#include <map>
#include <sstream>
#include <string>

using namespace std::chrono_literals;

namespace {

using settings = std::map<std::string, std::string>;
using seconds = std::chrono::duration<double>;

template <class Number>
Number number(const settings& given, const std::string& name) {
    std::istringstream text{given.at(name)};
    Number value{};
    if (!(text >> value) || !(text >> std::ws).eof()) {
        throw std::invalid_argument{name + ": \"" + given.at(name) + "\" is not a number"};
    }
    return value;
}

again::any_backoff make_backoff(const settings& given) {
    const std::string& policy = given.at("policy");
    const seconds base{number<double>(given, "base")};
    const seconds cap{number<double>(given, "cap")};
    if (policy == "fixed") {
        return again::fixed{base};
    }
    if (policy == "linear") {
        return again::linear{base, cap};
    }
    if (policy == "exponential") {
        return again::exponential{base, cap};
    }
    if (policy == "full_jitter") {
        return again::full_jitter{base, cap};
    }
    throw std::invalid_argument{"unknown policy \"" + policy + '"'};
}

} // namespace

int main(int argc, char** argv) try {
    settings given{{"policy", "full_jitter"},
                   {"base", "0.1"},
                   {"cap", "20"},
                   {"attempts", "5"},
                   {"time_limit", "60"}};
    for (int index = 1; index < argc; ++index) {
        const std::string argument = argv[index];
        const std::string name = argument.substr(0, argument.find('='));
        if (!given.contains(name)) {
            throw std::invalid_argument{"unknown setting \"" + name + '"'};
        }
        given[name] = argument.substr(argument.find('=') + 1);
    }

    // Keep it as a member, and share it between threads.
    const again::retrier<again::any_classifier<std::error_code>> retrier{
        make_backoff(given),
        again::on_error(again::transient),
        {.max_attempts = number<int>(given, "attempts"),
         .time_limit = seconds{number<double>(given, "time_limit")}}};

    const auto always_down = [] { return std::make_error_code(std::errc::connection_refused); };
    const auto result = retrier.try_retry(always_down);
    std::cout << to_string(result.reason()) << " after " << result.attempts() << " attempts and "
              << result.waited() / 1ms << " ms\n";
} catch (const std::invalid_argument& error) {
    std::cerr << error.what() << '\n';
    return 2;
}
