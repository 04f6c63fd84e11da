#include "../live.hpp"
#include "aws.hpp"

int main() {
    for (const int threads : {64, 4}) {
        Aws::Client::AdaptiveRetryStrategy adaptive{std::make_shared<large_quota>(), 1000};
        run_batch("AWS AdaptiveRetryStrategy", threads, false, [&](const auto& send) {
            retry_with(adaptive, send, [](auto delay) { std::this_thread::sleep_for(delay); });
        });
    }
}
