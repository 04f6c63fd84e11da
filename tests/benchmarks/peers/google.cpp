// google-cloud-cpp's policies, cloned for each call as its clients do. Only these classes are used:
// its clients and credentials contact a cloud metadata address.
#include "../harness.hpp"

#include <google/cloud/backoff_policy.h>
#include <google/cloud/internal/retry_policy_impl.h>

using namespace std::chrono_literals;

namespace {

namespace cloud = google::cloud;

struct traits {
    static bool IsPermanentFailure(const cloud::Status& status) {
        return status.code() != cloud::StatusCode::kUnavailable;
    }
};

template <class Policy>
void add(const char* job, Policy prototype, int failures) {
    measure(
        job, "peer google-cloud-cpp",
        [=, jitter = cloud::ExponentialBackoffPolicy{1us, 1ms, 2.0},
         error = cloud::Status{cloud::StatusCode::kUnavailable, "down"}] {
            if (failures > 0) {
                fail_next(failures);
            }
            const auto limit = prototype.clone();
            const auto backoff = jitter.clone();
            while (!limit->IsExhausted() && operation() < 0 && limit->OnFailure(error)) {
                benchmark::DoNotOptimize(backoff->OnCompletion());
            }
            return 0;
        },
        std::max(failures, 1));
}

const measurement_file file{[] {
    const cloud::internal::LimitedErrorCountRetryPolicy<traits> counted{many_retries};
    add("success at once", counted, 0);
    add("call with one retry", counted, 1);
    add("later retry", counted, many_retries);
    add("success with a time limit", cloud::internal::LimitedTimeRetryPolicy<traits>{1s}, 0);
}};

} // namespace
