// What goes into the libcurl adapter, and what comes out.
#pragma once

#include <again/detail/prologue.hpp>

#include <again/detail/classifiers/rule.hpp>
#include <again/http.hpp>

#include <curl/curl.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <istream>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

static_assert(LIBCURL_VERSION_NUM >= 0x075700,
              "again: <again/curl.hpp> needs libcurl 7.87 or later");

namespace again { inline namespace AGAIN_ABI { namespace curl {

/// Holds a function of a `std::string_view` that returns nothing or a verdict.
class data_handler {
public:
    data_handler() = default;

    template <std::invocable<std::string_view> Function>
        requires(!std::same_as<Function, data_handler>)
    data_handler(Function function) {
        using result = std::invoke_result_t<Function&, std::string_view>;
        static_assert(std::is_void_v<result> || std::same_as<result, verdict>,
                      "again: request.on_data must return nothing or an again::verdict");
        if constexpr (std::is_void_v<result>) {
            function_ = [function = std::move(function)](std::string_view bytes) mutable {
                return function(bytes), verdict::success();
            };
        } else {
            function_ = std::move(function);
        }
    }

    explicit operator bool() const noexcept { return function_ != nullptr; }
    verdict operator()(std::string_view bytes) const { return function_(bytes); }

private:
    std::function<verdict(std::string_view)> function_;
};

/// What retrying must know beyond the handle, where the URL, method, headers and any body in memory
/// are set as usual.
struct request {
    /// Whether it may be repeated. By default, the handle's method decides.
    std::optional<http::replay> replay{};
    /// A seekable stream to send, from its beginning, as the body of a PUT or of a POST.
    std::istream* put = nullptr;
    std::istream* post = nullptr;
    /// A file for the body of a 2xx response. It is replaced only once that is complete.
    std::filesystem::path download{};
    /// In bytes. A longer body in memory is a permanent failure.
    std::size_t max_body = std::size_t{256} << 20;
    http::rules rules{};
    /// An attempt times out once no byte has moved for this long. A model may think in silence for
    /// several minutes.
    duration stall_timeout = std::chrono::minutes{10};
    /// Is given a 2xx body as it arrives. After its first byte, only it can ask for a retry.
    data_handler on_data{};
    /// Is told a download's bytes so far, over all attempts, and its size if that is known.
    std::function<void(std::int64_t done, std::optional<std::int64_t> total)> on_progress{};
};

/// One attempt's result.
struct response {
    CURLcode code = CURLE_OK; ///< unless this is `CURLE_OK`, the body is incomplete
    std::string error{};      ///< says why; it may name a host, but holds no URL
    int status = 0;           ///< 0 if no response came
    std::vector<std::pair<std::string, std::string>> headers{};
    std::string body{};
    again::verdict verdict = again::verdict::fail();

    [[nodiscard]] bool ok() const noexcept { return verdict.is_success(); }

    /// The first header of that name, in any letter case.
    [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const noexcept {
        for (const auto& [each, value] : headers) {
            if (detail::same_letters(each, name)) {
                return value;
            }
        }
        return std::nullopt;
    }
};

/// The classifier for responses. Put your own before it to see the body: `mine | curl::classify`.
inline constexpr detail::function_rule classify{&response::verdict};

}}} // namespace again::AGAIN_ABI::curl

#include <again/detail/epilogue.hpp>
