// Hedges reads from a simulated replica whose latency has a long tail (Pareto, 10 ms, shape 1.5):
// a second copy starts at the 95th percentile, and a budget caps the extra load.
// Build: c++ -std=c++20 -Iinclude hedged_read.cpp -o hedged_read -pthread
#include <again/asio.hpp>
#include <again/budget.hpp>

#include <asio/detached.hpp>
#include <asio/io_context.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

using namespace std::chrono_literals;
using std::chrono::steady_clock;

namespace {

constexpr int readers = 400;
constexpr int reads_each = 25;

again::duration latency_at(double quantile) {
    return std::min<again::duration>(10ms * std::pow(1 - quantile, -1 / 1.5), 1s);
}

struct replica {
    asio::awaitable<int> read() {
        ++calls;
        asio::steady_timer timer{context, latency_at(std::uniform_real_distribution{}(engine))};
        co_await timer.async_wait(asio::use_awaitable);
        co_return 42;
    }

    asio::io_context& context;
    std::mt19937 engine{1};
    int calls = 0;
};

asio::awaitable<void> reader(replica& server, again::budget& budget, int copies,
                             std::vector<double>& latencies) {
    const again::hedged read{[&] { return server.read(); }, latency_at(0.95), copies};
    for (int count = 0; count < reads_each; ++count) {
        const auto start = steady_clock::now();
        co_await again::async_retry(server.context.get_executor(), read,
                                    again::full_jitter{10ms, 1s},
                                    again::on<std::system_error>(again::transient),
                                    {.guards = {&budget}}, asio::use_awaitable);
        latencies.push_back(
            std::chrono::duration<double, std::milli>{steady_clock::now() - start}.count());
    }
}

void measure(const char* label, int copies) {
    again::budget budget{{.ratio = 0.1}};
    asio::io_context context;
    replica server{context};
    std::vector<double> latencies;
    for (int count = 0; count < readers; ++count) {
        asio::co_spawn(context, reader(server, budget, copies, latencies), asio::detached);
    }
    context.run();
    std::ranges::sort(latencies);
    std::printf("%s: p50 %.0f ms, p99 %.0f ms, %.3f calls a read\n", label,
                latencies.at(latencies.size() / 2), latencies.at(latencies.size() * 99 / 100),
                server.calls / static_cast<double>(latencies.size()));
}

} // namespace

int main() {
    measure("plain", 1);
    measure("hedged", 2);
}
