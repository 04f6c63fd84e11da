#include "aws.hpp"
#include "../harness.hpp"

namespace {

using namespace Aws::Client;

void add(const std::string& job, const char* who, const std::shared_ptr<RetryStrategy>& strategy,
         int failures = 0, int threads = 1) {
    measure(
        job, who,
        [=] {
            if (failures > 0) {
                fail_next(failures);
            }
            return retry_with(
                *strategy, [] { return operation() >= 0; },
                [](auto delay) { benchmark::DoNotOptimize(delay); });
        },
        std::max(failures, 1), threads);
}

const measurement_file file{[] {
    const auto endless = [] {
        return std::make_shared<StandardRetryStrategy>(std::make_shared<large_quota>(), 1'000'000);
    };
    add("success at once", "peer AWS standard", std::make_shared<StandardRetryStrategy>());
    add("call with one retry", "peer AWS standard", std::make_shared<StandardRetryStrategy>(), 1);
    add("later retry", "peer AWS standard", endless(), many_retries);
    for (const int threads : {1, 2, 64}) {
        const auto quota = std::make_shared<DefaultRetryQuotaContainer>();
        measure(
            with_threads("quota, take and return", threads), "peer AWS quota",
            [quota] {
                const bool taken = quota->AcquireRetryQuota(5);
                quota->ReleaseRetryQuota(5);
                return taken;
            },
            1, threads);
        measure(
            with_threads("quota, success", threads), "peer AWS quota",
            [quota] { return quota->ReleaseRetryQuota(1), 0; }, 1, threads);
        add(with_threads("quota, success in a call", threads), "peer AWS standard",
            std::make_shared<StandardRetryStrategy>(), 0, threads);
        add(with_threads("rate control, success in a call", threads), "peer AWS adaptive",
            std::make_shared<AdaptiveRetryStrategy>(), 0, threads);
    }
}};

} // namespace
