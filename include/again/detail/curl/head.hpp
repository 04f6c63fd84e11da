// The status line and headers of the response to one send.
#pragma once

#include <again/curl/message.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace again { inline namespace AGAIN_ABI { namespace detail {

/// Reads what libcurl's header callback is given. Only there can a head that was cut short be told
/// from a whole one, and an earlier send's status from the latest one's.
class head_reader {
public:
    explicit head_reader(curl::response& into) noexcept : answer_{into} {}

    /// A request is about to go. Until then lines are a proxy's, or trailers.
    void expect() noexcept {
        answer_.status = 0;
        answer_.headers.clear();
        next_ = part::status_line;
    }

    [[nodiscard]] bool whole() const noexcept { return next_ == part::nothing; }

    /// `status` is libcurl's, as of this line. False once the heads are too long.
    bool read(std::string_view line, int status) {
        bytes_ += line.size();
        const bool folded = line.starts_with(' ') || line.starts_with('\t');
        const bool blank = line == "\r\n" || line == "\n";
        const bool interim = status / 100 == 1 && status != 101;
        if (next_ != part::nothing && blank) {
            next_ = interim ? part::status_line : part::nothing;
        } else if (next_ == part::status_line) {
            answer_.status = interim ? 0 : status;
            next_ = part::headers;
        } else if (next_ == part::headers && !interim) {
            keep(line.substr(0, line.find_last_not_of("\r\n") + 1), folded);
        }
        return bytes_ <= longest;
    }

private:
    enum class part : std::uint8_t { nothing, status_line, headers };

    /// In bytes, over all the responses of an attempt. libcurl's own limit, where it has one, is a
    /// little higher and looks like a broken connection.
    static constexpr std::size_t longest = std::size_t{256} << 10;
    static constexpr std::size_t usual_count = 16;

    void keep(std::string_view line, bool folded) {
        auto& headers = answer_.headers;
        if (folded && !headers.empty()) {
            headers.back().second.append(" ").append(trimmed(line));
        } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
            headers.reserve(usual_count);
            headers.emplace_back(trimmed(line.substr(0, colon)), trimmed(line.substr(colon + 1)));
        }
    }

    curl::response& answer_;
    part next_ = part::nothing;
    std::size_t bytes_ = 0;
};

}}} // namespace again::AGAIN_ABI::detail
