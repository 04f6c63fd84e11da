// A rule behind virtual functions.
#pragma once

#include <again/detail/classifiers/rule.hpp>

#include <functional>
#include <memory>
#include <utility>

namespace again { inline namespace AGAIN_ABI { namespace detail {

template <class Value>
class erased_rule : pinned {
public:
    virtual ~erased_rule() = default;
    [[nodiscard]] virtual bool vouches() const noexcept = 0;
    virtual verdict judge(const Value& value, int* counts) const = 0;
    virtual void intercept(const std::function<void()>& body, claim& caught, int* counts) const = 0;
};

template <class Value, rule Rule>
class kept_rule final : public erased_rule<Value> {
public:
    explicit kept_rule(Rule given) : rule_{std::move(given)} {}

    [[nodiscard]] bool vouches() const noexcept override { return rule_.vouches(); }
    verdict judge(const Value& value, int* counts) const override {
        return rule_.judge(value, counts);
    }
    void intercept(const std::function<void()>& body, claim& caught, int* counts) const override {
        rule_.intercept(body, caught, counts);
    }

private:
    Rule rule_;
};

template <class T>
class any_rule : public rule_base<any_rule<T>> {
    using value_type = std::conditional_t<std::is_void_v<T>, no_value, std::remove_cvref_t<T>>;

public:
    static constexpr std::size_t counters = 8;
    static constexpr bool catches = true;

    template <rule Rule>
    any_rule(std::in_place_t /*tag*/, Rule given)
        : rule_{std::make_shared<kept_rule<value_type, Rule>>(std::move(given))} {
        static_assert(
            Rule::counters <= counters,
            "again: an any_classifier holds at most 8 uses of at_most, and counts as 8 inside another");
    }

    // A move copies, so that none is ever empty.
    any_rule(const any_rule&) = default;
    any_rule& operator=(const any_rule&) = default;

    [[nodiscard]] bool vouches() const noexcept { return rule_->vouches(); }

    template <class Value>
    verdict judge(const Value& value, int* counts) const {
        static_assert(std::convertible_to<const Value*, const value_type*>,
                      "again: the operation must return the T of its any_classifier<T>");
        return rule_->judge(value, counts);
    }

    template <class Body>
    void intercept(const Body& body, claim& caught, int* counts) const {
        rule_->intercept(std::cref(body), caught, counts);
    }

private:
    std::shared_ptr<const erased_rule<value_type>> rule_;
};

}}} // namespace again::AGAIN_ABI::detail
