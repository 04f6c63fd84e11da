// One guard for each host or tenant, in bounded memory.
//
//     again::keyed<again::circuit_breaker> breakers;
//     auto page = again::retry(fetch, backoff, classify, {.guards = {breakers.get(host)}});
#pragma once

#include <again/detail/prologue.hpp>

#include <again/guard.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace again { inline namespace AGAIN_ABI {

/// Thread-safe. When full it drops an eighth of its guards: never one that anyone else holds, and
/// first those that have nothing to remember, the least lately used of them first.
template <std::derived_from<guard> Guard>
class keyed {
public:
    /// Makes a key's guard. If threads race to make one, the first is kept.
    using factory = std::function<std::shared_ptr<Guard>(std::string_view key)>;

    keyed() : keyed{[](std::string_view /*key*/) { return std::make_shared<Guard>(); }} {}

    /// Every guard gets these settings, which are checked now.
    template <class Same = Guard>
    explicit keyed(const typename Same::settings& given, std::size_t capacity = usual_capacity)
        : keyed{[given](std::string_view /*key*/) { return std::make_shared<Guard>(given); },
                capacity} {
        make_("");
    }

    template <std::convertible_to<factory> Factory>
    explicit keyed(Factory make, std::size_t capacity = usual_capacity)
        : make_{std::move(make)}, capacity_{capacity}, full_at_{capacity} {
        detail::require(capacity >= 1, "again: keyed's capacity must be at least 1");
        guards_.max_load_factor(0.5F); // Each other key in a bucket is a cache miss.
    }

    /// The key's guard, made now if there is none. Keys are compared byte for byte.
    [[nodiscard]] std::shared_ptr<Guard> get(std::string_view key) {
        if (const std::scoped_lock lock{mutex_}; entry* const known = find(key)) {
            return known->guard;
        }
        const std::shared_ptr<Guard> made = make_(key);
        detail::require(made != nullptr, "again: keyed's factory returned a null pointer");
        std::vector<std::shared_ptr<Guard>>
            dropped; // Destroyed after the lock, as that may be slow.
        const std::scoped_lock lock{mutex_};
        if (guards_.size() >= full_at_) {
            make_room(dropped);
        }
        return guards_.emplace(key, entry{made, ++uses_}).first->second.guard;
    }

    /// Every key and its guard, in no order.
    [[nodiscard]] std::vector<std::pair<std::string, std::shared_ptr<Guard>>> entries() const {
        std::vector<std::pair<std::string, std::shared_ptr<Guard>>> all;
        const std::scoped_lock lock{mutex_};
        all.reserve(guards_.size());
        for (const auto& [key, kept] : guards_) {
            all.emplace_back(key, kept.guard);
        }
        return all;
    }

    [[nodiscard]] std::size_t size() const {
        const std::scoped_lock lock{mutex_};
        return guards_.size();
    }

private:
    static constexpr std::size_t usual_capacity = 10'000;

    struct entry {
        std::shared_ptr<Guard> guard;
        std::uint64_t used = 0; ///< the number of its latest `get`
    };

    struct key_hash {
        using is_transparent = void;
        // Not noexcept, so that libstdc++ stores each key's hash instead of working it out again.
        std::size_t operator()(std::string_view key) const {
            return std::hash<std::string_view>{}(key);
        }
    };

    using table = std::unordered_map<std::string, entry, key_hash, std::equal_to<>>;

    struct candidate {
        std::pair<time_point, std::uint64_t> worth;
        typename table::iterator place;
    };

    entry* find(std::string_view key) {
        const auto found = guards_.find(key);
        if (found == guards_.end()) {
            return nullptr;
        }
        found->second.used = ++uses_;
        return &found->second;
    }

    /// Looking at every guard pays for this many new keys.
    static std::size_t eighth_of(std::size_t count) noexcept {
        return std::max<std::size_t>(count / 8, 1);
    }

    void make_room(std::vector<std::shared_ptr<Guard>>& dropped) {
        std::vector<candidate> unused;
        for (auto each = guards_.begin(); each != guards_.end(); ++each) {
            const entry& kept = each->second;
            const time_point matters =
                kept.guard.use_count() == 1 ? kept.guard->matters_until() : time_point::max();
            if (matters != time_point::max()) {
                unused.push_back({{matters, kept.used}, each});
            }
        }
        const std::size_t excess = guards_.size() - capacity_ + eighth_of(capacity_);
        const auto end =
            unused.begin() + static_cast<std::ptrdiff_t>(std::min(excess, unused.size()));
        std::ranges::nth_element(unused, end, {}, &candidate::worth);
        dropped.reserve(excess);
        for (auto each = unused.begin(); each != end; ++each) {
            dropped.push_back(std::move(each->place->second.guard));
            guards_.erase(each->place);
        }
        full_at_ = std::max(capacity_, guards_.size() + eighth_of(guards_.size()));
    }

    factory make_;
    std::size_t capacity_;
    std::size_t full_at_; // above the capacity only after so many were in use
    std::uint64_t uses_ = 0;
    mutable std::mutex mutex_;
    table guards_;
};

}} // namespace again::AGAIN_ABI

#include <again/detail/epilogue.hpp>
