// Tells 429s that a lower rate would avoid from those that come whatever we do. Cutting for the
// second kind would drive the rate to nothing.
//
// Successes earn credit, and a refusal that credit pays for causes no cut. Before pacing they earn
// enough for sparse refusals. After that they earn it only once cuts have proved futile.
#pragma once

#include <again/detail/pacer/stretch.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

class noise {
public:
    /// Where cuts have proved futile, what to go back to.
    struct remedy {
        double calls_a_second = 0; ///< zero for the usual cut
        bool search = false;       ///< no limit has shown itself
    };

    /// Known noise earns its credit as calls are sent, since refusals overtake slow successes.
    void on_send() noexcept { earn(tolerated_ / (1 + tolerated_)); }

    void on_success(bool unpaced) noexcept {
        earn(unpaced ? std::max(sparse - tolerated_, 0.0) : 0);
        if (tolerated_ * ++clean_run_ > disproof) {
            tolerated_ = disproof / clean_run_;
        }
        if (clean_run_ > calm_calls) {
            restless_ = {};
        }
        usual_ -= usual_ / calm_calls;
        if (unpaced && credit_ >= most_credit() &&
            present_.refused > 0) { // They passed by themselves.
            tolerated_ = std::max(tolerated_, std::min(margin * usual_, sparse));
            present_ = {};
        }
    }

    /// Counts any refusal, even of a call sent at a rate that is already gone.
    void on_refusal(const sent_call& call, time_point now) noexcept {
        clean_run_ = 0;
        usual_ += (1 - usual_) / calm_calls;
        restless_.count(call, now);
        (call.number >= present_.first ? present_ : last_).count(call, now);
    }

    /// True if credit pays for the refusal. At first only a crowd of callers is stopped at once;
    /// a few can afford to find out more.
    [[nodiscard]] bool excuses(double backlog) noexcept {
        double& purse = credit_ < 1 && backlog < crowd ? first_credit_ : credit_;
        const bool paid = purse >= 1;
        purse -= paid ? 1 : 0;
        tolerated_ *= paid ? 1 : kept_at_a_cut;
        return paid;
    }

    /// Pacing starts. What came before is the first stretch to compare with.
    void on_search(std::uint64_t sent, time_point now) noexcept {
        credit_ = tolerated_ > 0 ? credit_ : 0;
        first_credit_ = 0;
        least_odds_ = outage_odds;
        best_ = restless_ = {};
        present_.unpaced = true;
        next_stretch(sent, now);
    }

    [[nodiscard]] remedy on_cut(const sent_call& call, double calls_a_second, std::uint64_t sent,
                                time_point now) noexcept {
        remedy found;
        if (const double from = std::exchange(trial_from_, 0); calls_a_second < trial_gain * from) {
            tolerated_ = 0;
            trial_spacing_ *= 4;
            return {from};
        }
        if (++restless_.cuts >= restless_cuts) {
            const double odds = std::exchange(restless_, {}).up_to(call.number, now).odds();
            if (odds < sparse && calls_a_second >= crawl) {
                found = {margin * calls_a_second};
                tolerate(std::min(margin * odds, sparse));
            }
        }
        if (++present_.cuts >= cuts_compared) {
            const stretch slow = present_.up_to(call.number, now - call.took);
            const stretch fast = last_.accepted() > best_.accepted() ? last_ : best_;
            best_ = fast;
            best_.seconds *= 2; // So that it fades.
            next_stretch(sent, now);
            least_odds_ = std::min(slow.odds(), least_odds_ / kept_at_a_cut);
            if (slow.odds() > margin * least_odds_) { // It has been much better, so load matters.
                return found;
            }
            if (slowing_was_futile(fast, slow)) {
                const double odds = stretch{.refused = fast.refused + slow.refused,
                                            .calls = fast.calls + slow.calls}
                                        .odds();
                found = {fast.accepted() * (1 + odds), fast.unpaced};
                tolerate(margin * odds);
            } else if (calls_a_second < crawl && slow.odds() < outage_odds &&
                       ++crawls_ >= trial_spacing_) {
                crawls_ = 0;
                trial_from_ = calls_a_second;
                found = {margin * calls_a_second, true};
                tolerate(margin * slow.odds());
            }
        }
        return found;
    }

private:
    /// In refusals per success: what is tolerated before pacing.
    static constexpr double sparse = 0.2;
    /// In refusals: enough for an unlucky cluster, and all that a real limit costs extra.
    static constexpr double cluster = 6;
    /// Callers. With fewer, a first cluster of refusals is cheap.
    static constexpr double crowd = 16;
    /// Tolerate this multiple of what was seen, which is only an estimate.
    static constexpr double margin = 1.7;
    /// A clean run that should have held this many tolerated refusals shows that the noise has
    /// eased.
    static constexpr double disproof = 14;
    /// A cut despite tolerance shows a real limit, where tolerance is only waste.
    static constexpr double kept_at_a_cut = 0.9;
    /// So many cuts take the rate to about a quarter.
    static constexpr int cuts_compared = 6;
    /// Under a real limit, even a shared one, so many cuts rarely pass with no calm run of calls.
    static constexpr int restless_cuts = 16;
    static constexpr double calm_calls = 85;
    /// In calls a second. Below this, slowing down shows nothing, so it tries speeding up instead.
    /// If that is cut short of `trial_gain` times the rate, the limit is real, and trials grow
    /// rarer.
    static constexpr double crawl = 2;
    static constexpr double trial_gain = 12;

    /// Denser noise has longer clusters.
    [[nodiscard]] double most_credit() const noexcept { return cluster * (1 + 3 * tolerated_); }

    void earn(double refusals) noexcept { credit_ = std::min(credit_ + refusals, most_credit()); }

    void tolerate(double refusals_per_success) noexcept {
        tolerated_ = refusals_per_success;
        credit_ = most_credit() / 2;
        restless_ = {};
    }

    void next_stretch(std::uint64_t sent, time_point now) noexcept {
        last_ = present_.up_to(sent, now);
        present_ = {sent + 1, now};
    }

    double tolerated_ = 0; // refusals per success
    double credit_ = 1;
    double first_credit_ = cluster;
    double clean_run_ = 0;
    double usual_ = 0;         // share of refusals
    double trial_from_ = 0;    // the rate, during a trial
    double trial_spacing_ = 1; // in stretches at a crawl
    double crawls_ = 0;
    double least_odds_ = outage_odds; // of any stretch, fading
    stretch present_;
    stretch last_;
    stretch best_;
    stretch restless_; // since the last calm
};

}}} // namespace again::AGAIN_ABI::detail
