// A body that is passed on as it arrives, and so cannot be taken back.
#pragma once

#include <again/curl/message.hpp>

#include <string_view>

namespace again { inline namespace AGAIN_ABI { namespace detail {

class stream {
public:
    explicit stream(const curl::data_handler& handler) noexcept : handler_{handler} {}

    /// False if the handler wants no more.
    bool pass_on(std::string_view bytes) {
        begun_ = begun_ || !bytes.empty();
        const verdict said = bytes.empty() ? verdict::success() : handler_(bytes);
        said_ = said.used() ? amend::merged(said, said_).used(*said.used())
                            : amend::merged(said, said_);
        return said_.is_success();
    }

    /// The attempt's verdict, given that on the transfer. The handler's own comes first.
    [[nodiscard]] verdict judge(const verdict& transfer) const noexcept {
        if (!said_.is_success()) {
            return amend::merged(said_, transfer);
        }
        return amend::merged(begun_ ? transfer.without_retry() : transfer, said_);
    }

private:
    const curl::data_handler& handler_;
    verdict said_ = verdict::success(); // the latest, with the evidence of those before
    bool begun_ = false;
};

}}} // namespace again::AGAIN_ABI::detail
