// Tells 429s that a lower rate would avoid from those that come whatever we do. Cutting for the
// second kind would drive the rate to nothing.
//
// Successes earn credit, and a refusal that credit pays for causes no cut. They earn it only before
// pacing starts, and after a long run of cuts has failed to bring any calm.
#pragma once

#include <again/detail/config.hpp>

#include <algorithm>

namespace again { inline namespace AGAIN_ABI { namespace detail {

class noise {
public:
    void on_success(bool unpaced, double calm_seconds) noexcept {
        credit_ = std::min(credit_ + (unpaced ? most_tolerated : tolerated_), most_credit);
        ++successes_;
        ++clean_run_;
        if (tolerated_ * clean_run_ > disproof) {
            tolerated_ = disproof / clean_run_;
        }
        if (calm_seconds > real_calm_seconds && clean_run_ > real_calm_calls) {
            cuts_ = refusals_ = successes_ = 0;
        }
    }

    [[nodiscard]] bool excuses_refusal() noexcept {
        ++refusals_;
        clean_run_ = 0;
        const bool paid = credit_ >= 1;
        credit_ -= paid ? 1 : 0;
        return paid;
    }

    /// Counts a cut. True if it is one too many, and sparse refusals are now tolerated.
    [[nodiscard]] bool cuts_are_futile() noexcept {
        tolerated_ *= kept_at_a_cut;
        if (++cuts_ < futile_cuts) {
            return false;
        }
        const double share = refusals_ / (refusals_ + successes_);
        restart();
        if (share >= most_tolerated) {
            return false;
        }
        tolerated_ = std::min(margin * share, most_tolerated);
        credit_ = most_credit / 2;
        return true;
    }

    void restart() noexcept { cuts_ = refusals_ = successes_ = credit_ = 0; }

private:
    /// In refusals per success. Any more is taken for load, whatever the evidence.
    static constexpr double most_tolerated = 0.2;
    /// In refusals: enough for an unlucky cluster, and all that a real limit costs extra.
    static constexpr double most_credit = 6;
    /// So many cuts with no real calm between are rare under a real limit, even a contested one.
    static constexpr double futile_cuts = 16;
    static constexpr double real_calm_seconds = 5;
    static constexpr double real_calm_calls = 85;
    /// Tolerate this multiple of the share seen, which is only an estimate.
    static constexpr double margin = 1.7;
    /// A clean run that should have held this many tolerated refusals shows that the noise has
    /// eased.
    static constexpr double disproof = 14;
    /// A cut despite tolerance shows a real limit, where tolerance is only waste.
    static constexpr double kept_at_a_cut = 0.9;

    double tolerated_ = 0;
    double credit_ = 1;
    double clean_run_ = 0;
    double cuts_ = 0; // these three since the last real calm
    double refusals_ = 0;
    double successes_ = 0;
};

}}} // namespace again::AGAIN_ABI::detail
