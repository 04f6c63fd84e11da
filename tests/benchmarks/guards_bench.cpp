// Each guard, alone and through retry(), from 1, 2 and 64 threads.
#include "fixtures.hpp"

#include <again/budget.hpp>
#include <again/circuit_breaker.hpp>
#include <again/keyed.hpp>
#include <again/pacer.hpp>

namespace {

using again::report;

int admit_and_release(again::guard& guard, int attempt, const report& result) {
    again::ticket caller{.attempt = attempt};
    const again::admission answer = guard.admit(caller, again::time_point{1s});
    if (answer.what != again::admission::action::stop) {
        guard.release(caller, result, again::time_point{1s});
    }
    return static_cast<int>(answer.what);
}

template <class Guard, class... Settings>
void add(const std::string& name, const std::string& job, Settings... settings) {
    for (const int threads : {1, 2, 64}) {
        const auto guard = std::make_shared<Guard>(settings...);
        measure(
            with_threads(job, threads), "again " + name,
            [guard] {
                return admit_and_release(*guard, 1,
                                         {report::fate::finished, again::verdict::success()});
            },
            1, threads);
        const auto shared = std::make_shared<Guard>(settings...);
        measure(
            with_threads(job + " in a call", threads), "again " + name,
            [shared, limits = again::options{.guards = {shared.get()}}] {
                return again::retry(call, jitter, negative, limits);
            },
            1, threads);
    }
}

void add_lookup(const std::string& job, std::size_t keys) {
    std::vector<std::string> hosts(keys);
    for (std::size_t index = 0; index < keys; ++index) {
        hosts[index] = "host" + std::to_string(index) + ".example.com";
    }
    measure(job, "again keyed",
            [hosts, table = std::make_shared<again::keyed<again::circuit_breaker>>(),
             next = std::size_t{}]() mutable {
                next = (next + 7919) %
                       hosts.size(); // a prime, so that it visits them all out of order
                return table->get(hosts[next]).get();
            });
}

const measurement_file file{[] {
    add_lookup("keyed, 10000 keys", 10'000);
    add_lookup("keyed, every key new", 100'000);
    add<again::budget>("budget", "quota, success");
    add<again::circuit_breaker>("circuit_breaker", "breaker, success");
    add<again::pacer>("pacer", "rate control, success");
    for (const int threads : {1, 2, 64}) {
        const auto budget =
            std::make_shared<again::budget>(again::budget::settings{.capacity = 100});
        measure(
            with_threads("quota, take and return", threads), "again budget",
            [budget] { return admit_and_release(*budget, 2, {report::fate::unsent}); }, 1, threads);
    }
}};

} // namespace
