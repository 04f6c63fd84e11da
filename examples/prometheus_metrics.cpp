// Exports calls' events and guards' snapshots through prometheus-cpp, and prints a scrape.
// Build: c++ -std=c++20 -Iinclude prometheus_metrics.cpp -o prometheus_metrics -lprometheus-cpp-core
#include <again/circuit_breaker.hpp>
#include <again/keyed.hpp>
#include <again/pacer.hpp>
#include <again/retrier.hpp>

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <iostream>

using namespace std::chrono_literals;

namespace {

double seconds(std::chrono::duration<double> time) { return time.count(); }

// An observer. Its metrics are thread-safe, so every call can share it.
struct call_metrics {
    void operator()(const again::event& event) const {
        if (event.took) {
            const prometheus::Histogram::BucketBoundaries bounds{0.01, 0.1, 1, 10};
            attempts.Add({{"verdict", std::string{to_string(event.verdict.kind())}}}, bounds)
                .Observe(seconds(*event.took));
        }
        queued.Add({}).Increment(seconds(event.queued));
        if (event.reason) {
            calls.Add({{"reason", std::string{to_string(*event.reason)}}}).Increment();
        }
    }

    prometheus::Registry& registry;
    prometheus::Family<prometheus::Histogram>& attempts =
        prometheus::BuildHistogram().Name("retry_attempt_seconds").Register(registry);
    prometheus::Family<prometheus::Counter>& queued =
        prometheus::BuildCounter().Name("retry_queued_seconds_total").Register(registry);
    prometheus::Family<prometheus::Counter>& calls =
        prometheus::BuildCounter().Name("retry_calls_total").Register(registry);
};

// Reads the guards at each scrape, so that a host that was dropped leaves no series behind.
struct guard_metrics final : prometheus::Collectable {
    [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const override {
        prometheus::Registry now;
        auto& open = prometheus::BuildGauge().Name("retry_breaker_open").Register(now);
        for (const auto& [host, breaker] : breakers.entries()) {
            open.Add({{"host", host}})
                .Set(breaker->snapshot().state == again::circuit_state::closed ? 0 : 1);
        }
        const again::pacer::metrics paced = pacer.snapshot();
        prometheus::BuildGauge().Name("retry_pacer_rate").Register(now).Add({}).Set(paced.rate);
        prometheus::BuildGauge()
            .Name("retry_pacer_waiting")
            .Register(now)
            .Add({})
            .Set(static_cast<double>(paced.waiting));
        return now.Collect();
    }

    again::keyed<again::circuit_breaker> breakers{{.min_attempts = 3}};
    again::pacer pacer{{.limit = 100}};
};

} // namespace

int main() {
    prometheus::Registry registry; // In a server, register this and `guards` with an Exposer.
    guard_metrics guards;
    const again::retrier retrier{again::full_jitter{1ms, 1s},
                                 again::until(std::identity{}),
                                 {.guards = {&guards.pacer}, .observer = call_metrics{registry}}};
    for (const std::string host : {"up.example", "down.example"}) {
        (void)retrier.try_retry([&] { return host == "up.example"; },
                                {.guards = {guards.breakers.get(host)}});
    }
    const prometheus::TextSerializer text;
    text.Serialize(std::cout, registry.Collect());
    text.Serialize(std::cout, guards.Collect());
}
