// Drives one of the AWS SDK's retry strategies through its public interface. Only the strategy
// classes are used: the SDK's clients and configurations contact a cloud metadata address.
#pragma once

#include <aws/core/client/AWSError.h>
#include <aws/core/client/AdaptiveRetryStrategy.h>
#include <aws/core/client/CoreErrors.h>
#include <aws/core/utils/Outcome.h>

#include <chrono>
#include <limits>

/// The default quota would end a long run of retries.
struct large_quota final : Aws::Client::DefaultRetryQuotaContainer {
    large_quota() { m_retryQuota = std::numeric_limits<int>::max() / 2; }
    void ReleaseRetryQuota(int /*amount*/) override {}
    using DefaultRetryQuotaContainer::ReleaseRetryQuota;
};

/// `attempt()` says whether it succeeded; a failure is a throttle. The outcomes are built in
/// advance, so that their cost is not charged to the strategy.
template <class Attempt, class Sleep>
bool retry_with(Aws::Client::RetryStrategy& strategy, const Attempt& attempt, const Sleep& sleep) {
    using namespace Aws::Client;
    static const AWSError<CoreErrors> error{CoreErrors::THROTTLING,
                                            RetryableType::RETRYABLE_THROTTLING};
    static const HttpResponseOutcome failure{error};
    static const HttpResponseOutcome success{std::shared_ptr<Aws::Http::HttpResponse>{}};
    for (long retries = 0; strategy.HasSendToken(); ++retries) {
        const HttpResponseOutcome& outcome = attempt() ? success : failure;
        retries == 0 ? strategy.RequestBookkeeping(outcome)
                     : strategy.RequestBookkeeping(outcome, error);
        if (outcome.IsSuccess()) {
            return true;
        }
        const std::chrono::milliseconds delay{
            strategy.CalculateDelayBeforeNextRetry(error, retries)};
        if (!strategy.ShouldRetry(error, retries)) {
            break;
        }
        sleep(delay);
    }
    return false;
}
